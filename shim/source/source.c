// Each thread remembers which strings and modules it has sent. Forgetting one costs only time.
#include "source.h"

#include "../content/content.h"
#include "source_calls.h"
#include "source_elf.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

enum { STRING_SET_BITS = 9, KNOWN_MODULES = 8, UNKNOWN_CODE_BYTES = 4096 };

// From LLVM's tgt_map_type. A literal is passed by value, and an attachment only sets a pointer.
enum { MAP_POINTER_AND_OBJECT = 0x10, MAP_LITERAL = 0x100, MAP_ATTACH = 0x4000 };
enum { MAP_ALWAYS = 0x4, MAP_DELETE = 0x8, MAP_PRIVATE = 0x80, MAP_IMPLICIT = 0x200 };
static const int64_t map_non_contiguous = 0x100000000000;

struct thread_state {
  _Alignas(128) struct call call;
  unsigned generation;
  bool loads_image; // during that call
  unsigned next_module;
  unsigned items_left; // how many more the open region's mappers may send
  struct module modules[KNOWN_MODULES];
  uintptr_t strings[1 << STRING_SET_BITS][2];
  char module_path[PATH_MAX]; // too large for a small stack
};

static struct thread_state threads[MAX_RINGS];
_Atomic unsigned source_generation;

void source_forget(void) { atomic_fetch_add(&source_generation, 1); }

// A forked child has a sidecar of its own.
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, source_forget);
}

// After a dlclose, an address may stand for something else.
static inline struct thread_state *fresh_state(const struct writer *writer) {
  struct thread_state *state = &threads[writer->index];
  unsigned now = atomic_load_explicit(&source_generation, memory_order_relaxed);
  if (__builtin_expect(state->generation != now, 0)) {
    state->generation = now;
    memset(state->modules, 0, sizeof state->modules);
    memset(state->strings, 0, sizeof state->strings);
  }
  return state;
}

__attribute__((noinline, cold)) static void
send_module(struct writer *writer, struct thread_state *state, uintptr_t address) {
  if (!writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
    return;
  }
  int saved_errno = errno;
  char *path = state->module_path;
  uintptr_t page = address & -(uintptr_t)UNKNOWN_CODE_BYTES;
  struct module module = {.start = page, .end = page + UNKNOWN_CODE_BYTES};
  bool found = elf_find_module(address, &module, path);
  struct record record = {.kind = RECORD_MODULE};
  memcpy(record.payload, &module, sizeof module);
  if (!found || writer_put(writer, &record, MARGIN_TO_BEGIN, path, strlen(path))) {
    state->modules[state->next_module++ % KNOWN_MODULES] = module;
  }
  errno = saved_errno;
}

static inline void note_module(struct writer *writer, struct thread_state *state,
                               uintptr_t address) {
  for (unsigned i = 0; i < KNOWN_MODULES; i++) {
    if (module_holds(&state->modules[i], address)) {
      return;
    }
  }
  send_module(writer, state, address);
}

__attribute__((noinline)) static bool send_string(struct writer *writer, uintptr_t set[2],
                                                  unsigned kind, uintptr_t address,
                                                  const char *text) {
  if (kind == RECORD_KERNEL_LOCATION) { // its symbol is looked up there
    note_module(writer, &threads[writer->index], address);
  }
  struct record record = {.kind = (uint8_t)kind};
  memcpy(record.payload, &(struct label){address}, sizeof(struct label));
  if (!writer_put(writer, &record, MARGIN_TO_BEGIN, text, strnlen(text, MAX_TEXT))) {
    return false;
  }
  set[1] = set[0];
  set[0] = address;
  return true;
}

// Returns whether the sidecar has the text.
static inline bool note_string(struct writer *writer, unsigned kind, uintptr_t address,
                               const char *text) {
  struct thread_state *state = &threads[writer->index];
  uintptr_t *set = state->strings[address * 0x9e3779b97f4a7c15 >> (64 - STRING_SET_BITS)];
  return set[0] == address || set[1] == address || send_string(writer, set, kind, address, text);
}

// Items that wait for their record.
struct batch {
  unsigned kind;
  int count;
  struct item items[ITEMS_PER_RECORD];
};

static inline void flush(struct writer *writer, struct batch *batch) {
  if (batch->count > 0 && writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
    const struct item *a = &batch->items[0];
    const struct item *b = &batch->items[1];
    writer_add(writer, (struct record){.looping = LOOPING,
                                       .kind = (uint8_t)batch->kind,
                                       .code = batch->count,
                                       .words = {a->address, a->bytes, a->name, b->address,
                                                 b->bytes, b->name}});
  }
  batch->count = 0;
}

static inline void add(struct writer *writer, struct batch *batch, struct item item) {
  batch->items[batch->count++] = item;
  if (batch->count == ITEMS_PER_RECORD) {
    flush(writer, batch);
  }
}

static inline uint64_t item_type(int64_t type) {
  return (type & MAP_ALWAYS ? ITEM_ALWAYS : 0) | (type & MAP_DELETE ? ITEM_DELETE : 0) |
         (type & MAP_IMPLICIT ? ITEM_IMPLICIT : 0) | (type & MAP_PRIVATE ? ITEM_PRIVATE : 0);
}

static inline void send_items(struct writer *writer, unsigned kind, const struct map_list *maps) {
  struct batch batch = {.kind = kind};
  for (uint32_t i = 0; i < maps->count && i < MAX_ITEMS; i++) {
    int64_t type = maps->types[i];
    uintptr_t name = (uintptr_t)maps->names[i];
    if (maps->sizes[i] <= 0 || (type & (MAP_LITERAL | MAP_ATTACH)) != 0 || name == 0 ||
        !note_string(writer, RECORD_NAME, name, maps->names[i])) {
      continue;
    }
    name |= item_type(type) << ITEM_TYPE_SHIFT;
    if (type & map_non_contiguous) {
      add(writer, &batch, (struct item){maps->bases[i], ITEM_STRIDED, name});
      continue;
    }
    add(writer, &batch, (struct item){maps->begins[i], maps->sizes[i], name});
    if (type & MAP_POINTER_AND_OBJECT) {
      add(writer, &batch, (struct item){maps->bases[i], ITEM_POINTER, name});
    }
  }
  flush(writer, &batch);
}

uint64_t source_begin_region(struct writer *writer, const void *code) {
  struct thread_state *state = fresh_state(writer);
  struct call *call = &state->call;
  note_module(writer, state, (uintptr_t)code);
  bool reported = call_is_reported(call, code) && call->location != NULL;
  call->return_address = 0;
  state->items_left = reported ? MAX_ITEMS : 0;
  if (!reported) {
    return 0;
  }
  if (call->maps.names != NULL) {
    send_items(writer, RECORD_ITEMS, &call->maps);
  }
  // Kernels can share a string: all of them without -g, and those of one macro.
  uintptr_t key = call->kernel != 0 ? call->kernel : (uintptr_t)call->location;
  unsigned kind = call->kernel != 0 ? RECORD_KERNEL_LOCATION : RECORD_LOCATION;
  return note_string(writer, kind, key, call->location) ? key : 0;
}

uint64_t source_note_directive(struct writer *writer, const void *code, const char *location) {
  note_module(writer, fresh_state(writer), (uintptr_t)code);
  uintptr_t key = (uintptr_t)location;
  return location != NULL && note_string(writer, RECORD_LOCATION, key, location) ? key : 0;
}

static void note_lent(struct writer *writer, const struct map_list *maps) {
  for (uint32_t i = 0; i < maps->count; i++) {
    if (maps->types[i] & MAP_RETURN_ADDRESS) {
      content_note_lent(writer, maps->begins[i]);
    }
  }
}

static void observe_call(const struct call *call) {
  struct writer *writer = writer_current();
  struct thread_state *state = &threads[writer->index];
  if (writer->ring == NULL) {
    return;
  }
  if (call->kind != CALL_MAPPER) {
    state->call = *call;
    state->loads_image = false;
    if (call->kernel == 0) {
      note_lent(writer, &call->maps);
    }
  } else if (state->items_left > 0) {
    state->items_left--;
    send_items(writer, RECORD_MAPPER_ITEMS, &call->maps);
  }
}

void source_note_code(struct writer *writer, const void *code) {
  if (writer->ring != NULL) {
    note_module(writer, fresh_state(writer), (uintptr_t)code);
  }
}

void source_note_image_load(const struct writer *writer) {
  source_forget();
  if (writer->ring != NULL) {
    threads[writer->index].loads_image = true;
  }
}

// LLVM loads an image at the start of the first call that needs it, and reports its own copies
// and the table of indirect calls as that call's. A construct's own work is in a region, and a
// routine's has the size that it asked for.
bool source_is_runtime_work(const struct writer *writer, const void *code, uint64_t bytes) {
  const struct thread_state *state = &threads[writer->index];
  return writer->ring != NULL && state->loads_image && bytes != state->call.bytes &&
         call_is_reported(&state->call, code);
}

const void *source_take_async_call(struct writer *writer) {
  struct call *call = &threads[writer->index].call;
  if (call->kind != CALL_ASYNC_ROUTINE) {
    return NULL;
  }
  call->kind = CALL_ROUTINE;
  source_note_code(writer, (void *)call->return_address);
  return (void *)call->return_address;
}

void source_start(void) {
  static _Atomic bool started;
  if (!atomic_exchange(&started, true)) {
    int saved_errno = errno;
    started = calls_intercept(observe_call);
    errno = saved_errno;
  }
}

// They only write down what they are told: package mapping makes sense of it.
#include "target.h"

#include "../callers/callers.h"
#include "../content/content.h"
#include "../device/devicetime.h"
#include "../host/host.h"
#include "../memory/pause.h"
#include "../memory/ring.h"
#include "../ompt/words.h"
#include "../source/source.h"

enum { ENDPOINTS = FLAG_BEGIN | FLAG_END };

static const uint64_t skipped = UINT64_MAX;        // in host_op_id: the begin was only counted
static const uint64_t task_mark = 0x7a5bULL << 48; // tells our values in a task's slots

// The deferred target task that this thread runs, and whether the sidecar knows that.
static THREAD_LOCAL uint64_t running_task;
static THREAD_LOCAL bool running_task_is_recorded;

// What began during a pause stays out of the trace to its end, and what began before it stays in.
static THREAD_LOCAL struct {
  int region;   // the kind of the open region, if it began during a pause
  bool routine; // the open operation outside any region did
  unsigned buffer_count;
  uint64_t buffers[8]; // what such a kernel's region has allocated for itself
} unrecorded;

static inline uint64_t task_in(const ompt_data *slot) {
  uint64_t value = word_get(slot);
  return value >> 48 == task_mark >> 48 ? value : 0;
}

static inline unsigned tally_index(unsigned first, int code, int codes) {
  return code > 0 && code < codes ? first + (unsigned)code : 0;
}

static void record_region(int kind, unsigned flags, int device, uint64_t id, uint64_t task,
                          ompt_data *slot, const void *code) {
  struct writer *writer = writer_current();
  uint64_t location = 0;
  uint32_t path = 0;
  if (writer->ring == NULL) {
    thread_writer = NULL;
  }
  if (writer->skipping_region) {
    writer->skipping_region = false;
    if ((flags & FLAG_BEGIN) == 0) {
      return;
    }
  }
  if (__builtin_expect(content_is_on, 0)) {
    content_note_region(writer, flags, task != 0 || (kind & OMPT_NOWAIT) != 0);
  }
  if (flags & FLAG_BEGIN) {
    if (!writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
      rings_tally(tally_index(TALLY_REGIONS, kind, TALLY_SUBMIT - TALLY_REGIONS), 0);
      if (writer->ring != NULL) {
        writer->skipping_region = (flags & FLAG_END) == 0;
      } else if ((flags & FLAG_END) == 0) {
        thread_writer = writer; // no ring is taken in mid-region
      }
      return;
    }
    path = callers_find();
    location = source_begin_region(writer, code);
    id = flags & FLAG_LEGACY ? id : writer_new_id(writer);
    word_set(slot, id);
  }
  if (writer_has_space(writer, 1, MARGIN_TO_END)) {
    writer_add(writer, (struct record){
                           .time = writer_now(writer),
                           .looping = LOOPING + 1,
                           .kind = RECORD_REGION,
                           .flags = (uint8_t)flags,
                           .code = kind,
                           .words = {id, (uintptr_t)slot, task, (uintptr_t)code, location,
                                     word_of(device, (int32_t)path)},
                       });
  }
}

static void count_operation(unsigned kind, int code, int dest_device, uint64_t bytes) {
  if (code == OMPT_TRANSFER) { // runtimes that have it call the host -1
    code = dest_device < 0 ? OMPT_TRANSFER_FROM_DEVICE : OMPT_TRANSFER_TO_DEVICE;
  }
  rings_tally(kind == RECORD_SUBMIT ? TALLY_SUBMIT : tally_index(0, code, TALLY_REGIONS), bytes);
}

// An alloc has its address at its end; a delete must be known before the address is reused.
static inline bool changes_buffers(unsigned kind, unsigned flags, int code) {
  int type = kind == RECORD_DATA ? code & ~OMPT_ASYNC : 0;
  return flags & (type == OMPT_ALLOC ? FLAG_END : type == OMPT_DELETE ? FLAG_BEGIN : 0);
}

// A whole alloc or delete. With no region, the operation holds a code address in its place, or 0.
static struct record quiet_record(unsigned flags, int code, struct operation operation) {
  operation.id = 0;
  return (struct record){.kind = RECORD_DATA,
                         .flags = (uint8_t)(flags | ENDPOINTS | FLAG_QUIET),
                         .code = code,
                         .operation = operation};
}

// Only the sidecar's table of buffers knows a delete's size.
__attribute__((noinline, cold)) static void share_buffer_change(unsigned flags, int code,
                                                                struct operation operation) {
  operation.region = 0;
  struct record record = quiet_record(flags | FLAG_NO_REGION | FLAG_TALLIED, code, operation);
  rings_put_shared(&record);
}

ALWAYS_INLINE void write_operation(struct writer *writer, unsigned kind, unsigned flags, int code,
                                   struct operation operation) {
  writer_add(writer,
             (struct record){.time = writer_now(writer),
                             .looping = LOOPING + (flags & FLAG_NO_REGION ? 1 : 2),
                             .kind = (uint8_t)kind,
                             .flags = (uint8_t)flags,
                             .code = code,
                             .words = {operation.id, operation.region, operation.src_address,
                                       operation.dest_address, operation.bytes,
                                       word_of(operation.src_device, operation.dest_device)}});
}

// Nearly every operation is in a recorded region, finds space, and has no option that adds work.
// For such a one this gives the thread's writer, and sets the operation's id if it begins.
ALWAYS_INLINE struct writer *writer_if_plain(int endpoint, const ompt_data *target, uint64_t *id) {
  struct writer *writer = thread_writer;
  if (unrecorded.region != 0 || words_are_shared || content_is_on ||
      __atomic_load_n(&devicetime_enter, __ATOMIC_RELAXED) != NULL || target == NULL ||
      *target == 0 || id == NULL || writer == NULL || !writer_has_space_at_hand(writer, 1)) {
    return NULL;
  }
  if (endpoint & FLAG_BEGIN) {
    *id = writer_new_id(writer);
  }
  return *id != skipped ? writer : NULL;
}

ALWAYS_INLINE void record_operation(unsigned kind, unsigned flags, int code,
                                    struct operation operation, uint64_t *slot) {
  struct writer *writer = writer_current();
  bool begins = flags & FLAG_BEGIN;
  if (writer->ring == NULL && changes_buffers(kind, flags, code)) {
    share_buffer_change(flags, code, operation);
  }
  if (!begins) {
    word_forget(slot);
  }
  if (!begins && operation.id == skipped) {
    return;
  }
  if (kind == RECORD_DATA && __builtin_expect(content_is_on, 0)) {
    content_note_operation(writer, flags, code, operation);
  }
  enum margin margin = flags & FLAG_NO_REGION ? MARGIN_TO_BEGIN : MARGIN_INSIDE_REGION;
  bool fits = writer_has_space(writer, 1, begins ? margin : MARGIN_TO_END);
  if (begins && (flags & FLAG_LEGACY) == 0) {
    operation.id = fits ? writer_new_id(writer) : skipped;
    word_set(slot, operation.id);
  }
  if (fits) {
    write_operation(writer, kind, flags, code, operation);
  } else if (begins) {
    count_operation(kind, code, operation.dest_device, operation.bytes);
  }
  void (*enter)(uint64_t) = __atomic_load_n(&devicetime_enter, __ATOMIC_ACQUIRE);
  if (__builtin_expect(enter != NULL, 0) && writer->ring != NULL) {
    if ((flags & ENDPOINTS) == FLAG_BEGIN && fits) {
      enter(operation.id);
    } else if (!begins) {
      devicetime_leave();
    }
  }
}

// Returns the flags of the region's record, or 0 for none. During a pause, enter data is recorded
// quietly, so that what it leaks has a line and a name.
static inline unsigned admit_region(int kind, int endpoint) {
  unsigned flags = endpoint & ENDPOINTS;
  kind &= ~OMPT_NOWAIT;
  host_in_kernel = kind == OMPT_KERNEL_REGION && flags == FLAG_BEGIN;
  int paused_kind = flags & FLAG_BEGIN ? (is_paused() ? kind : 0) : unrecorded.region;
  unrecorded.region = flags & FLAG_END ? 0 : paused_kind;
  if (__builtin_expect(paused_kind == 0, 1)) {
    return flags;
  }
  unrecorded.buffer_count = 0;
  return paused_kind == OMPT_ENTER_DATA ? flags | FLAG_QUIET : 0;
}

// Steps go on during a pause, so the sidecar must see the line that begins them.
__attribute__((noinline)) static void record_paused_site(int kind, const void *code) {
  struct writer *writer = writer_current();
  if (writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
    struct record record = {.looping = LOOPING, .kind = RECORD_PAUSED_SITE, .code = kind};
    record.region = (struct region){.id = RECORD_REGION,
                                    .code = (uintptr_t)code,
                                    .location = source_begin_region(writer, code)};
    writer_put(writer, &record, MARGIN_TO_BEGIN, NULL, 0);
  }
}

static void on_target_emi(int kind, int endpoint, int device, const ompt_data *task,
                          const ompt_data *target_task, ompt_data *target, const void *code) {
  unsigned flags = admit_region(kind, endpoint);
  if (flags != 0) {
    // Up to LLVM 22 the deferred task's value is in task_data; later in target_task_data.
    uint64_t creator = task_in(target_task) != 0 ? task_in(target_task) : task_in(task);
    record_region(kind, flags, device, word_get(target), creator, target, code);
  } else if (pause_keeps_sites && (endpoint & FLAG_BEGIN)) {
    record_paused_site(kind, code);
  }
  if (endpoint & FLAG_END) {
    word_forget(target);
  }
}

static void on_target(int kind, int endpoint, int device, const ompt_data *task, uint64_t id,
                      const void *code) {
  unsigned flags = admit_region(kind, endpoint);
  if (flags != 0) {
    record_region(kind, flags | FLAG_LEGACY, device, id, task_in(task), NULL, code);
  } else if (pause_keeps_sites && (endpoint & FLAG_BEGIN)) {
    record_paused_site(kind, code);
  }
}

static bool record_task(struct writer *writer, unsigned flags, enum margin margin) {
  struct record record = {
      .kind = RECORD_TASK, .flags = (uint8_t)flags, .region.task = running_task};
  return writer_put(writer, &record, margin, NULL, 0);
}

// Returns the flags of an operation that a routine or the runtime itself asks for.
static unsigned prepare_without_region(const void *code, uint64_t bytes) {
  struct writer *writer = writer_current();
  source_note_code(writer, code);
  if (running_task != 0 && !running_task_is_recorded) {
    running_task_is_recorded = record_task(writer, FLAG_BEGIN, MARGIN_TO_BEGIN);
  }
  return FLAG_NO_REGION | (source_is_runtime_work(writer, code, bytes) ? FLAG_RUNTIME : 0);
}

// Else the device's records of a paused operation would name an earlier one.
static inline void mark_skipped(uint64_t *id) {
  if (!words_are_shared) {
    word_set(id, skipped);
  }
}

static inline bool operation_is_paused(unsigned flags, bool has_region) {
  if (unrecorded.region != 0 || has_region) {
    return unrecorded.region != 0;
  }
  if (flags & FLAG_BEGIN) {
    unrecorded.routine = is_paused();
  }
  return unrecorded.routine;
}

// A kernel's region frees what it allocates, so the sidecar need hear of neither.
static inline bool is_kernels_own(bool allocates, const void *src, const void *dest) {
  enum { MOST = sizeof unrecorded.buffers / sizeof *unrecorded.buffers };
  if (unrecorded.region != OMPT_KERNEL_REGION) {
    return false;
  }
  if (allocates && unrecorded.buffer_count < MOST) {
    unrecorded.buffers[unrecorded.buffer_count++] = (uintptr_t)dest;
  }
  for (unsigned i = 0; !allocates && i < unrecorded.buffer_count; i++) {
    if (unrecorded.buffers[i] == (uintptr_t)src) {
      return true;
    }
  }
  return allocates;
}

__attribute__((noinline)) static void
record_paused_change(unsigned flags, int type, struct operation operation, const void *code) {
  if (unrecorded.region == 0) {
    flags |= prepare_without_region(code, operation.bytes);
    operation.region = (uintptr_t)code;
  } else if (unrecorded.region != OMPT_ENTER_DATA) {
    flags |= FLAG_NO_REGION;
    operation.region = 0;
  }
  struct writer *writer = writer_current();
  struct record record = quiet_record(flags, type, operation);
  if (writer->ring == NULL) {
    rings_put_shared(&record);
  } else if (!writer_put(writer, &record, MARGIN_INSIDE_REGION, NULL, 0)) {
    count_operation(RECORD_DATA, type, 0, operation.bytes); // so no leak is claimed
  }
}

static inline bool matters_in_pause(unsigned flags, int type, const void *src, const void *dest) {
  return changes_buffers(RECORD_DATA, flags, type) &&
         !is_kernels_own((type & ~OMPT_ASYNC) == OMPT_ALLOC, src, dest);
}

__attribute__((noinline)) static void note_data_op(int endpoint, const ompt_data *target_task,
                                                   const ompt_data *target, uint64_t *id, int type,
                                                   const void *src, int src_device,
                                                   const void *dest, int dest_device, size_t bytes,
                                                   const void *code) {
  (void)target_task;
  unsigned flags = endpoint & ENDPOINTS;
  bool paused = operation_is_paused(flags, word_get(target) != 0);
  if (paused) {
    mark_skipped(id);
  }
  if (paused && !changes_buffers(RECORD_DATA, flags, type)) {
    return;
  }
  struct operation operation = {word_get(id), word_get(target), (uintptr_t)src, (uintptr_t)dest,
                                bytes,        src_device,       dest_device};
  if (__builtin_expect(content_is_on, 0)) {
    code = content_caller(code);
  }
  if (paused) {
    record_paused_change(flags, type, operation, code);
    return;
  }
  if (operation.region == 0) {
    flags |= prepare_without_region(code, bytes);
    operation.region = (uintptr_t)code;
  }
  record_operation(RECORD_DATA, flags, type, operation, id);
}

// Kept apart from note_data_op, whose large frame plain and paused operations need not pay for.
static void on_data_op_emi(int endpoint, const ompt_data *target_task, const ompt_data *target,
                           uint64_t *id, int type, const void *src, int src_device,
                           const void *dest, int dest_device, size_t bytes, const void *code) {
  struct writer *writer = writer_if_plain(endpoint, target, id);
  if (writer != NULL) {
    write_operation(writer, RECORD_DATA, endpoint & ENDPOINTS, type,
                    (struct operation){*id, *target, (uintptr_t)src, (uintptr_t)dest, bytes,
                                       src_device, dest_device});
  } else if (unrecorded.region != 0 && !matters_in_pause(endpoint, type, src, dest)) {
    mark_skipped(id);
  } else {
    note_data_op(endpoint, target_task, target, id, type, src, src_device, dest, dest_device, bytes,
                 code);
  }
}

static void on_data_op(uint64_t target, uint64_t id, int type, const void *src, int src_device,
                       const void *dest, int dest_device, size_t bytes, const void *code) {
  struct operation operation = {id,    target,     (uintptr_t)src, (uintptr_t)dest,
                                bytes, src_device, dest_device};
  if (!operation_is_paused(ENDPOINTS, target != 0)) {
    record_operation(RECORD_DATA, ENDPOINTS | FLAG_LEGACY, type, operation, NULL);
  } else if (matters_in_pause(ENDPOINTS, type, src, dest)) {
    record_paused_change(FLAG_LEGACY, type, operation, code);
  }
}

static void on_submit_emi(int endpoint, const ompt_data *target, uint64_t *id, unsigned teams) {
  struct writer *writer = writer_if_plain(endpoint, target, id);
  if (writer != NULL) {
    write_operation(writer, RECORD_SUBMIT, endpoint & ENDPOINTS, (int)teams,
                    (struct operation){.id = *id, .region = *target});
  } else if (unrecorded.region == 0) {
    struct operation operation = {.id = word_get(id), .region = word_get(target)};
    record_operation(RECORD_SUBMIT, endpoint & ENDPOINTS, (int)teams, operation, id);
  } else {
    mark_skipped(id);
  }
}

static void on_submit(uint64_t target, uint64_t id, unsigned teams) {
  if (unrecorded.region == 0) {
    struct operation operation = {.id = id, .region = target};
    record_operation(RECORD_SUBMIT, ENDPOINTS | FLAG_LEGACY, (int)teams, operation, NULL);
  }
}

// Only tasks that exist at the same time must differ, so the count may wrap around.
static uint64_t new_task(struct writer *writer) {
  enum { RING_BITS = 9, TASK_BITS = 48 };
  return (writer_new_id(writer) << RING_BITS | writer->index) % (1ULL << TASK_BITS);
}

// A nowait region runs on a helper thread; only here is the thread that asked for it known.
static void on_task_create(const ompt_data *parent, const void *frame, ompt_data *task, int flags,
                           int has_dependences, const void *code) {
  (void)parent, (void)frame, (void)has_dependences, (void)code;
  if ((flags & (OMPT_TASK_TARGET | OMPT_TASK_UNDEFERRED)) != OMPT_TASK_TARGET || task == NULL) {
    return;
  }
  word_set(task, task_mark);
  if (is_paused()) {
    return;
  }
  struct writer *writer = writer_current();
  if (writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
    struct region region = {.task = task_mark | new_task(writer),
                            .code = (uintptr_t)source_take_async_call(writer),
                            .path = callers_find()};
    word_set(task, region.task);
    writer_put(writer, &(struct record){.kind = RECORD_TASK, .region = region}, MARGIN_TO_END, NULL,
               0);
  }
}

// An asynchronous copy is reported with no task, so only this tells whose it is.
static void on_task_schedule(const ompt_data *prior, int status, const ompt_data *next) {
  if (status == OMPT_TASK_COMPLETE) {
    word_forget(prior);
  }
  if (next == NULL) { // a detached task's event, which switches nothing
    return;
  }
  host_switch_task(prior, next);
  if (running_task_is_recorded) {
    running_task_is_recorded = false;
    record_task(writer_current(), FLAG_END, MARGIN_TO_END);
  }
  running_task = task_in(next);
}

// Registers the EMI callback, or where that is refused the older one.
static enum callbacks choose(ompt_set_callback set, int emi_event, ompt_function emi,
                             int legacy_event, ompt_function legacy) {
  if (set(emi_event, emi) >= OMPT_SET_SOMETIMES) {
    return CALLBACKS_EMI;
  }
  return set(legacy_event, legacy) >= OMPT_SET_SOMETIMES ? CALLBACKS_LEGACY : CALLBACKS_NONE;
}

enum callbacks target_register(ompt_set_callback set) {
  set(OMPT_TASK_CREATE, (ompt_function)on_task_create);
  set(OMPT_TASK_SCHEDULE, (ompt_function)on_task_schedule);
  choose(set, OMPT_TARGET_DATA_OP_EMI, (ompt_function)on_data_op_emi, OMPT_TARGET_DATA_OP,
         (ompt_function)on_data_op);
  choose(set, OMPT_TARGET_SUBMIT_EMI, (ompt_function)on_submit_emi, OMPT_TARGET_SUBMIT,
         (ompt_function)on_submit);
  return choose(set, OMPT_TARGET_EMI, (ompt_function)on_target_emi, OMPT_TARGET,
                (ompt_function)on_target);
}

// The host's side is hashed before every copy. For one to a device that is its content. For one
// from a device it tells what the copy changes; its content is hashed once the runtime has waited
// for it, at the region's end or the routine's return.
#include "content.h"

#include "../memory/notice.h"
#include "../ompt/ompt.h"
#include "content_hash.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_COPIES = 1000 }; // the sidecar keeps no more of one region's operations

struct copy {
  uint64_t host;
  uint64_t bytes;
  bool from_device;
};

// A thread's open region or omp_target_memcpy.
struct thread_state {
  _Alignas(128) bool in_region;
  bool nowait;
  const void *caller; // of omp_target_memcpy
  uint64_t destination;
  unsigned count;
  struct copy copies[MAX_COPIES];
  uint64_t blocks[MAX_BLOCKS];
};

typedef int memcpy_function(void *to, const void *from, size_t bytes, size_t to_offset,
                            size_t from_offset, int to_device, int from_device);

bool content_is_on;
static struct thread_state *threads;
static memcpy_function *_Atomic runtime_memcpy;
static _Atomic int host_number = INT_MIN;

void content_start(void) {
  if (content_is_on) {
    return;
  }
  // A sandbox may forbid the system call by which memory is tested.
  static uint64_t blocks[MAX_BLOCKS];
  if (content_hash(&(struct digest){.host = (uintptr_t)"", .bytes = 1}, blocks) == 0) {
    notice("no copy is hashed, because process_vm_writev failed: %s", strerror(errno));
    return;
  }
  threads = mmap(NULL, MAX_RINGS * sizeof *threads, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  content_is_on = threads != MAP_FAILED;
  if (!content_is_on) {
    notice("no copy is hashed: %s", strerror(errno));
  }
}

static bool send_digest(struct writer *writer, unsigned kind, const struct copy *copy,
                        enum digest_code code) {
  uint64_t *blocks = threads[writer->index].blocks;
  struct digest digest = {.host = copy->host, .bytes = copy->bytes};
  unsigned count = 0;
  if (code == DIGEST_HASHED) {
    int saved_errno = errno;
    count = content_hash(&digest, blocks);
    errno = saved_errno;
    code = count > 0 ? DIGEST_HASHED : DIGEST_UNREADABLE;
  }
  struct record record = {.kind = (uint8_t)kind, .code = code};
  memcpy(record.payload, &digest, sizeof digest);
  return writer_put(writer, &record, MARGIN_INSIDE_REGION, (const char *)blocks,
                    count > 1 ? count * sizeof *blocks : 0) &&
         code != DIGEST_UNREADABLE;
}

static void hash_arrivals(struct writer *writer, struct thread_state *state) {
  for (unsigned i = 0; i < state->count; i++) {
    if (state->copies[i].from_device) {
      send_digest(writer, RECORD_AFTER_COPY, &state->copies[i], DIGEST_HASHED);
    }
  }
  state->count = 0;
}

void content_note_region(struct writer *writer, unsigned flags, bool nowait) {
  if (writer->ring == NULL) {
    return;
  }
  struct thread_state *state = &threads[writer->index];
  if (flags & FLAG_BEGIN) {
    state->count = 0;
    state->nowait = nowait;
  }
  state->in_region = (flags & FLAG_END) == 0;
  if (flags & FLAG_END) {
    hash_arrivals(writer, state);
  }
}

// Returns false for anything but a copy with the host on one side. Only a routine can copy between
// devices, and it reports that with the same types, so there the numbers must agree.
static bool find_host_side(int type, const struct operation *operation, bool in_region,
                           struct copy *copy) {
  bool numbered = type == OMPT_TRANSFER; // runtimes that have it call the host -1
  if (!numbered && type != OMPT_TRANSFER_TO_DEVICE && type != OMPT_TRANSFER_FROM_DEVICE) {
    return false;
  }
  bool back = numbered ? operation->dest_device < 0 : type == OMPT_TRANSFER_FROM_DEVICE;
  *copy = (struct copy){back ? operation->dest_address : operation->src_address, operation->bytes,
                        back};
  int side = back ? operation->dest_device : operation->src_device;
  return (in_region && !numbered) ||
         (operation->src_device != operation->dest_device && (side < 0 || side == host_number));
}

static bool was_sent(const struct thread_state *state, const struct copy *copy) {
  for (unsigned i = 0; i < state->count; i++) {
    const struct copy *earlier = &state->copies[i];
    if (!earlier->from_device && earlier->host == copy->host && earlier->bytes == copy->bytes) {
      return true;
    }
  }
  return false;
}

void content_note_operation(struct writer *writer, unsigned flags, int type,
                            struct operation operation) {
  if (type == OMPT_ALLOC && (flags & FLAG_LEGACY) == 0 && host_number != operation.src_device) {
    host_number = operation.src_device;
  }
  if ((flags & (FLAG_BEGIN | FLAG_RUNTIME)) != FLAG_BEGIN ||
      !writer_has_space(writer, 1, MARGIN_INSIDE_REGION)) {
    return;
  }
  struct thread_state *state = &threads[writer->index];
  bool in_region = state->in_region && (flags & FLAG_NO_REGION) == 0;
  struct copy copy;
  if (!find_host_side(type & ~OMPT_ASYNC, &operation, in_region, &copy)) {
    return;
  }
  bool awaited =
      in_region ? !state->nowait : state->caller != NULL && copy.host == state->destination;
  if (copy.from_device && (!awaited || (type & OMPT_ASYNC) != 0)) {
    return;
  }
  if (!awaited) {
    send_digest(writer, RECORD_BEFORE_COPY, &copy, DIGEST_HASHED);
  } else if (state->count < MAX_COPIES &&
             send_digest(writer, RECORD_BEFORE_COPY, &copy,
                         copy.from_device && was_sent(state, &copy) ? DIGEST_AS_SENT
                                                                    : DIGEST_HASHED)) {
    state->copies[state->count++] = copy;
  }
}

// The routine's last callback comes before it waits for the copy.
static int memcpy_and_hash(void *to, const void *from, size_t bytes, size_t to_offset,
                           size_t from_offset, int to_device, int from_device) {
  struct writer *writer = writer_current();
  if (writer->ring == NULL) {
    return runtime_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device);
  }
  struct thread_state *state = &threads[writer->index];
  state->caller = __builtin_return_address(0);
  state->destination = (uintptr_t)to + to_offset;
  state->count = 0;
  int result = runtime_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device);
  state->caller = NULL;
  if (result != 0 && state->count > 0) {
    state->count = 0;
    send_digest(writer, RECORD_AFTER_COPY, &state->copies[0], DIGEST_UNREADABLE);
  }
  hash_arrivals(writer, state);
  return result;
}

uintptr_t content_wrap_memcpy(uintptr_t function) {
  if (runtime_memcpy == NULL) {
    runtime_memcpy = (memcpy_function *)function;
  }
  return (uintptr_t)memcpy_and_hash;
}

const void *content_caller(const void *code) {
  const struct writer *writer = writer_current();
  const void *caller = writer->ring != NULL ? threads[writer->index].caller : NULL;
  return caller != NULL ? caller : code;
}

void content_note_lent(struct writer *writer, uintptr_t host) {
  struct record record = {.kind = RECORD_LENT};
  memcpy(record.payload, &(struct digest){.host = host}, sizeof(struct digest));
  writer_put(writer, &record, MARGIN_INSIDE_REGION, NULL, 0);
}

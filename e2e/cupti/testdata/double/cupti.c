// libcupti. Each thread fills a buffer of its own. A record takes its place there at the launch and
// gets its times later, and only a forced flush returns a buffer with work that has not ended.
#include "double.h"

#include <cupti.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#if CUPTI_API_VERSION >= 130200
typedef CUpti_ActivityKernel11 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif
typedef CUpti_ActivityMemcpy6 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_record;
typedef CUpti_ActivityMemset4 memset_record;

enum { STREAM = 13, CUDA_DEVICE = 7, PINNED_BYTES = 4096, MAX_PUSHED = 8 };

struct buffer {
  struct buffer *next;
  uint8_t *bytes; // NULL once it is returned
  size_t size, used, records, max_records;
  uint64_t busy_until;
  bool full, has_open_work;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t delivery = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;
static struct buffer *lent; // the newest first
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint64_t realtime(void);
static CUpti_TimestampCallbackFunc now = realtime;
static _Atomic bool subscribed;
static uint8_t per_thread_buffers;
static _Atomic bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static uint32_t correlation;
static size_t dropped;
static struct {
  uint64_t count, bytes, nanoseconds;
} kernels, copies;

static __thread struct buffer *current;
static __thread CUpti_ExternalCorrelationKind pushed_kind;
static __thread uint64_t pushed[MAX_PUSHED];
static __thread unsigned depth;
static __thread struct {
  struct buffer *buffer;
  uint64_t *start, *end;
  uint64_t bytes;
  bool is_kernel;
} open_work;

// The real CUPTI 13.2 overflows its stack when it cannot use the driver.
static void need_driver(void) {
  if (!double_driver_is_usable() || (owner != 0 && owner != getpid()) ||
      setting("DOUBLE_DRIVER_VERSION", 13020) / 1000 < CUDA_VERSION / 1000) {
    fputs("double: CUPTI was called without a driver that it can use\n", stderr);
    abort();
  }
}

static size_t size_of(CUpti_ActivityKind kind) {
  switch (kind) {
  case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    return sizeof(kernel_record);
  case CUPTI_ACTIVITY_KIND_MEMCPY:
    return sizeof(copy_record);
  case CUPTI_ACTIVITY_KIND_MEMCPY2:
    return sizeof(peer_record);
  case CUPTI_ACTIVITY_KIND_MEMSET:
    return sizeof(memset_record);
  case CUPTI_ACTIVITY_KIND_DRIVER:
    return sizeof(CUpti_ActivityAPI);
  default:
    return sizeof(CUpti_ActivityExternalCorrelation);
  }
}

// Returns NULL if the kind is off or the client has no buffer to give.
static void *new_record(CUpti_ActivityKind kind) {
  if (!enabled[kind]) {
    return NULL;
  }
  if (current == NULL || current->bytes == NULL || current->size - current->used < size_of(kind) ||
      is_fault("hoards") ||
      (current->max_records != 0 && current->records == current->max_records)) {
    if (current != NULL) {
      current->full = true;
    }
    current = calloc(1, sizeof *current);
    request(&current->bytes, &current->size, &current->max_records);
    if (current->bytes == NULL) {
      if (setting("DOUBLE_CUPTI_VERSION", CUPTI_API_VERSION) < 27) { // before CUDA 12.9
        raise(SIGSEGV);
      }
      dropped++;
      return NULL;
    }
    current->next = lent;
    lent = current;
  }
  CUpti_Activity *record = memset(current->bytes + current->used, 0xee, size_of(kind));
  current->used += size_of(kind);
  current->records++;
  record->kind = kind;
  return record;
}

#define OPEN_WORK(record)                                                                          \
  do {                                                                                             \
    (record)->deviceId = CUDA_DEVICE, (record)->streamId = STREAM;                                 \
    (record)->correlationId = correlation;                                                         \
    (record)->start = now(), (record)->end = 0;                                                    \
    open_work.start = (void *)((char *)(record) + offsetof(__typeof__(*(record)), start));         \
    open_work.end = (void *)((char *)(record) + offsetof(__typeof__(*(record)), end));             \
    open_work.buffer = current, current->has_open_work = true;                                     \
  } while (0)

static void record_kernel(void) {
  static unsigned launches;
  if (++launches % 2 == 0 && (is_fault("missing") || is_fault("dropped"))) {
    dropped += is_fault("dropped");
    return;
  }
  kernel_record *kernel = new_record(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (kernel != NULL) {
    kernel->name = "__omp_offloading_fe00_984030_a_function_with_a_rather_long_name_l12";
    kernel->gridX = 800, kernel->gridY = kernel->gridZ = 2;
    kernel->blockX = 16, kernel->blockY = 4, kernel->blockZ = 2;
    kernel->registersPerThread = 16;
    kernel->staticSharedMemory = 1000, kernel->dynamicSharedMemory = 24;
    OPEN_WORK(kernel);
  }
}

static void record_copy(bool to_device, uint64_t bytes) {
  copy_record *copy = new_record(CUPTI_ACTIVITY_KIND_MEMCPY);
  if (copy != NULL) {
    uint8_t host = bytes == PINNED_BYTES ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                         : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    copy->copyKind = to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    copy->srcKind = to_device ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    copy->dstKind = to_device ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : host;
    copy->bytes = bytes - is_fault("short copies");
    OPEN_WORK(copy);
  }
}

static void record_work(enum work_kind kind, uint64_t bytes) {
  open_work.is_kernel = kind == KERNEL, open_work.bytes = bytes;
  if (kind == KERNEL) {
    record_kernel();
  } else if (kind == TO_DEVICE || kind == FROM_DEVICE) {
    record_copy(kind == TO_DEVICE, bytes);
  } else if (kind == MEMSET) {
    memset_record *fill = new_record(CUPTI_ACTIVITY_KIND_MEMSET);
    if (fill != NULL) {
      fill->bytes = bytes;
      OPEN_WORK(fill);
    }
  } else if (kind == PEER) {
    peer_record *copy = new_record(CUPTI_ACTIVITY_KIND_MEMCPY2);
    if (copy != NULL) {
      copy->copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, copy->bytes = bytes;
      OPEN_WORK(copy);
    }
  }
}

static void record_external_id(CUpti_ExternalCorrelationKind kind, uint64_t id) {
  CUpti_ActivityExternalCorrelation *tie = new_record(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION);
  if (tie != NULL) {
    tie->externalKind = kind, tie->externalId = id, tie->correlationId = correlation;
  }
}

// An external id is tied to a call only while the driver's calls are recorded too.
static void record_call(void) {
  if (enabled[CUPTI_ACTIVITY_KIND_DRIVER] && depth > 0 && !is_fault("uncorrelated")) {
    record_external_id(pushed_kind, pushed[depth - 1]);
    record_external_id(CUPTI_EXTERNAL_CORRELATION_KIND_OPENACC, pushed[depth - 1] - 1); // another's
  }
  new_record(CUPTI_ACTIVITY_KIND_DRIVER);
}

static void on_call(enum work_kind kind, uint64_t bytes) {
  if (owner != getpid()) {
    return;
  }
  pthread_mutex_lock(&lock);
  correlation++;
  if (is_fault("reordered")) {
    record_work(kind, bytes);
    record_call();
  } else {
    record_call();
    record_work(kind, bytes);
  }
  pthread_mutex_unlock(&lock);
}

static void on_work_ends(void) {
  struct buffer *buffer = open_work.buffer;
  if (buffer == NULL) {
    return;
  }
  pthread_mutex_lock(&lock);
  if (buffer->bytes != NULL && open_work.is_kernel && is_fault("no times")) {
    *open_work.start = 0;
  } else if (buffer->bytes != NULL) {
    uint64_t end = now() + (open_work.is_kernel ? setting("DOUBLE_KERNEL_MS", 0) * 1000000 : 0);
    *open_work.end = is_fault("fast clock") ? end + (end - *open_work.start) / 20 : end;
    buffer->busy_until = end > buffer->busy_until ? end : buffer->busy_until;
    __typeof__(kernels) *sums = open_work.is_kernel ? &kernels : &copies;
    sums->count++, sums->bytes += open_work.bytes;
    sums->nanoseconds += *open_work.end - *open_work.start;
  }
  buffer->has_open_work = false, open_work.buffer = NULL;
  pthread_mutex_unlock(&lock);
}

static void forget_running_kernels(struct buffer *buffer) {
  for (size_t at = 0; at < buffer->used;
       at += size_of(((CUpti_Activity *)(buffer->bytes + at))->kind)) {
    kernel_record *kernel = (kernel_record *)(buffer->bytes + at);
    if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > now()) {
      kernel->start = kernel->end = 0;
    }
  }
}

// Takes out the oldest buffer that may be returned, or for "reordered" the newest.
static bool take_buffer(bool only_full, bool forced, struct buffer *taken) {
  pthread_mutex_lock(&lock);
  struct buffer **chosen = NULL;
  // The walk is short: with thousands of buffers out, the tool's wait at exit would end first.
  bool withholds = is_fault("late") || is_fault("hoards"), takes_last = is_fault("reordered");
  for (struct buffer **link = &lent; *link != NULL && (chosen == NULL || takes_last);
       link = &(*link)->next) {
    bool ended = !(*link)->has_open_work && (*link)->busy_until <= now();
    if (forced || (ended && ((*link)->full || !only_full) && !withholds)) {
      chosen = link;
    }
  }
  if (chosen != NULL) {
    if ((*chosen)->busy_until > now()) {
      forget_running_kernels(*chosen);
    }
    *taken = **chosen;
    (*chosen)->bytes = NULL;
    *chosen = taken->next;
  }
  pthread_mutex_unlock(&lock);
  return chosen != NULL;
}

static void deliver(bool only_full, bool forced) {
  pthread_mutex_lock(&delivery);
  for (struct buffer buffer; take_buffer(only_full, forced, &buffer);) {
    complete(NULL, 0, buffer.bytes, buffer.size, buffer.used);
  }
  pthread_mutex_unlock(&delivery);
}

static void *worker(void *unused) {
  for (; !is_fault("hangs"); usleep(20000)) {
    deliver(true, false);
  }
  return unused;
}

__attribute__((destructor)) static void write_ledger(void) {
  const char *path = getenv("DOUBLE_LEDGER");
  FILE *file = path != NULL && owner == getpid() ? fopen(path, "w") : NULL;
  if (file != NULL) {
    fprintf(file, "%lu %lu %lu %lu %lu\n", kernels.count, kernels.nanoseconds, copies.count,
            copies.nanoseconds, copies.bytes);
    fclose(file);
  }
}

CUptiResult cuptiGetVersion(uint32_t *version) {
  need_driver();
  *version = (uint32_t)setting("DOUBLE_CUPTI_VERSION", CUPTI_API_VERSION);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
  *text =
      result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES" : NULL;
  return *text != NULL ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *data) {
  (void)handle, (void)callback, (void)data;
  need_driver();
  return is_fault("taken") || atomic_exchange(&subscribed, true)
             ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
             : CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  (void)handle;
  subscribed = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size,
                                      void *value) {
  (void)attribute, (void)size;
  per_thread_buffers = *(uint8_t *)value; // the only attribute that is asked for
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, size_t *size,
                                      void *value) {
  (void)attribute, (void)size;
  *(uint8_t *)value = per_thread_buffers;
  return CUPTI_SUCCESS;
}

static uint64_t realtime(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec + setting("DOUBLE_CLOCK_ERROR_S", 0) * 1000000000;
}

// The driver has always started by now, and for its contexts the callback may come too late.
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  now = is_fault("realtime") ? realtime : clock;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
  if (is_fault("taken")) {
    abort(); // this would take the other profiler's records away
  }
  pthread_mutex_lock(&delivery);
  request = on_request, complete = on_complete; // also for the buffers of an earlier client
  pthread_mutex_unlock(&delivery);
  if (owner == 0) {
    owner = getpid();
    double_listener = (struct listener){on_call, on_work_ends};
    pthread_create(&(pthread_t){0}, NULL, worker, NULL);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY && is_fault("refuses")) {
    return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  }
  enabled[kind] = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  enabled[kind] = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                   uint64_t id) {
  need_driver();
  if (depth == MAX_PUSHED) {
    abort();
  }
  pushed_kind = kind, pushed[depth++] = id;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                  uint64_t *id) {
  if (depth == 0 || kind != pushed_kind) {
    abort();
  }
  *id = pushed[--depth];
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  need_driver();
  while (is_fault("hangs")) {
    pause();
  }
  deliver(false, flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
  uint8_t *next = *record == NULL ? buffer : (uint8_t *)*record + size_of((*record)->kind);
  *record = (CUpti_Activity *)next;
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
  (void)context, (void)stream;
  pthread_mutex_lock(&lock);
  *count = dropped, dropped = 0;
  pthread_mutex_unlock(&lock);
  return CUPTI_SUCCESS;
}

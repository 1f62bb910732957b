#include "activity.h"

#include "records.h"

enum { REMEMBERED_NAMES = 4096, ONE_MOMENT_NS = 1000, CLOCK_TRIES = 5 };

static const struct plugin_host *host;
static uint64_t opened_at;
static _Atomic uint64_t lost;
static _Atomic uint64_t written_names[REMEMBERED_NAMES];

void activity_open(const struct plugin_host *plugin_host) {
  host = plugin_host;
  opened_at = monotonic_ns();
}

static bool put(unsigned kind, uint32_t code, const void *payload, size_t bytes, const char *text,
                size_t length) {
  struct record record = {.kind = (uint8_t)kind, .code = (int32_t)code};
  memcpy(record.payload, payload, bytes);
  return host->put(&record, kind == RECORD_DEVICE_PROGRESS ? MARGIN_TO_END : MARGIN_TO_BEGIN, text,
                   length);
}

static bool is_of_this_run(const struct device_work *work) {
  const uint64_t skew = 1000000000;
  return work->start <= work->end && work->start + skew >= opened_at &&
         work->end <= monotonic_ns() + skew;
}

// Reads another clock and ours, again if the thread was preempted between them.
static uint64_t read_beside(uint64_t (*clock)(void), uint64_t *monotonic) {
  uint64_t reading;
  int tries = 0;
  do {
    *monotonic = monotonic_ns();
    reading = clock();
  } while (monotonic_ns() - *monotonic > ONE_MOMENT_NS && ++tries < CLOCK_TRIES);
  return reading;
}

// Returns false if the work has no usable times: it had not ended at a forced flush, or CUPTI
// lacked device memory. CUPTI may ignore our clock for a context that is older than the session,
// and then uses CLOCK_REALTIME.
static bool to_monotonic(struct device_work *work) {
  if (work->start == 0) {
    return false;
  }
  if (!is_of_this_run(work)) {
    uint64_t monotonic;
    uint64_t realtime = read_beside(realtime_ns, &monotonic);
    work->start -= realtime - monotonic;
    work->end -= realtime - monotonic;
  }
  return is_of_this_run(work);
}

static bool write_call(const CUpti_ActivityExternalCorrelation *source) {
  struct device_call call = {source->externalId, source->correlationId};
  return source->externalKind != OPERATION_IDS ||
         put(RECORD_DEVICE_CALL, 0, &call, sizeof call, NULL, 0);
}

// FNV-1a. A name's address would not do: nothing says that it outlives its module.
static uint64_t hash(const char *text, size_t length) {
  uint64_t sum = 0xcbf29ce484222325;
  for (size_t i = 0; i < length; i++) {
    sum = (sum ^ (unsigned char)text[i]) * 0x100000001b3;
  }
  return sum;
}

static bool write_kernel(const cupti_kernel *source) {
  struct device_work work = {source->start, source->end, source->correlationId, source->streamId};
  if (!to_monotonic(&work)) {
    return false;
  }
  size_t length = source->name != NULL ? strnlen(source->name, MAX_TEXT) : 0;
  struct device_kernel kernel = {
      .work = work,
      .name = hash(source->name, length),
      .grid = (uint64_t)source->gridX * (uint64_t)source->gridY * (uint64_t)source->gridZ,
      .shared_memory = (uint32_t)source->staticSharedMemory + (uint32_t)source->dynamicSharedMemory,
      .block = (uint16_t)(source->blockX * source->blockY * source->blockZ),
      .registers = source->registersPerThread,
  };
  _Atomic uint64_t *written = &written_names[kernel.name % REMEMBERED_NAMES];
  if (!put(RECORD_DEVICE_KERNEL, source->deviceId, &kernel, sizeof kernel, source->name,
           *written == kernel.name ? 0 : length)) {
    return false;
  }
  *written = kernel.name;
  return true;
}

static uint8_t host_memory_of(uint8_t kind) {
  switch (kind) {
  case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
    return HOST_MEMORY_PAGEABLE;
  case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
    return HOST_MEMORY_PINNED;
  default:
    return HOST_MEMORY_UNKNOWN;
  }
}

static bool put_copy(uint32_t device, struct device_copy *copy) {
  return to_monotonic(&copy->work) && put(RECORD_DEVICE_COPY, device, copy, sizeof *copy, NULL, 0);
}

static bool write_copy(const cupti_copy *source) {
  struct device_copy copy = {
      .work = {source->start, source->end, source->correlationId, source->streamId},
      .bytes = source->bytes,
  };
  switch (source->copyKind) {
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
    copy.direction = COPY_TO_DEVICE;
    copy.host_memory = host_memory_of(source->srcKind);
    break;
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
    copy.direction = COPY_FROM_DEVICE;
    copy.host_memory = host_memory_of(source->dstKind);
    break;
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    copy.direction = COPY_WITHIN_DEVICE;
    break;
  case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
    copy.direction = COPY_BETWEEN_DEVICES;
    break;
  default:
    copy.direction = COPY_UNKNOWN;
  }
  return put_copy(source->deviceId, &copy);
}

static bool write_peer_copy(const cupti_peer_copy *source) {
  struct device_copy copy = {
      .work = {source->start, source->end, source->correlationId, source->streamId},
      .bytes = source->bytes,
      .direction = COPY_BETWEEN_DEVICES,
  };
  return put_copy(source->deviceId, &copy);
}

static bool write_memset(const cupti_memset *source) {
  struct device_copy fill = {
      .work = {source->start, source->end, source->correlationId, source->streamId},
      .bytes = source->bytes,
  };
  return to_monotonic(&fill.work) &&
         put(RECORD_DEVICE_MEMSET, source->deviceId, &fill, sizeof fill, NULL, 0);
}

static bool write_record(const CUpti_Activity *record) {
  switch (record->kind) {
  case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
    return write_call((const void *)record);
  case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    return write_kernel((const void *)record);
  case CUPTI_ACTIVITY_KIND_MEMCPY:
    return write_copy((const void *)record);
  case CUPTI_ACTIVITY_KIND_MEMCPY2:
    return write_peer_copy((const void *)record);
  case CUPTI_ACTIVITY_KIND_MEMSET:
    return write_memset((const void *)record);
  default:
    return true;
  }
}

void activity_write(uint8_t *buffer, size_t valid_bytes) {
  if (valid_bytes == 0) {
    return;
  }
  CUpti_Activity *record = NULL;
  CUptiResult result;
  while ((result = cupti.ActivityGetNextRecord(buffer, valid_bytes, &record)) == CUPTI_SUCCESS) {
    if (!write_record(record)) {
      lost++;
    }
  }
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) {
    lost++; // an incomplete record, past which CUPTI reads nothing
  }
}

void activity_count_dropped(void) {
  size_t dropped = 0;
  if (cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS) {
    lost += dropped;
  }
}

void activity_write_progress(uint64_t delivered_until) {
  struct device_progress progress = {.delivered_until = delivered_until, .lost = lost};
  progress.ticks = read_beside(host->ticks, &progress.now);
  put(RECORD_DEVICE_PROGRESS, 0, &progress, sizeof progress, NULL, 0);
}

// Finds libcupti and becomes its one client.
#ifndef OMPTEL_CUPTI_SESSION_H
#define OMPTEL_CUPTI_SESSION_H

#include "../device/devicetime_plugin.h"
#include "versions.h"

#define CUPTI_FUNCTIONS(X)                                                                         \
  X(GetVersion)                                                                                    \
  X(GetResultString)                                                                               \
  X(Subscribe)                                                                                     \
  X(Unsubscribe)                                                                                   \
  X(ActivityGetAttribute)                                                                          \
  X(ActivitySetAttribute)                                                                          \
  X(ActivityRegisterTimestampCallback)                                                             \
  X(ActivityRegisterCallbacks)                                                                     \
  X(ActivityEnable)                                                                                \
  X(ActivityDisable)                                                                               \
  X(ActivityPushExternalCorrelationId)                                                             \
  X(ActivityPopExternalCorrelationId)                                                              \
  X(ActivityFlushAll)                                                                              \
  X(ActivityGetNextRecord)                                                                         \
  X(ActivityGetNumDroppedRecords)

// PyTorch's profiler pushes the other two custom kinds.
#define OPERATION_IDS CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2

// Valid once session_find has succeeded.
extern struct cupti {
#define DECLARE(name) __typeof__ (&cupti##name)(name);
  CUPTI_FUNCTIONS(DECLARE)
#undef DECLARE
  uint32_t version;
  const char *path;
} cupti;

// The clock of the device's records.
static inline uint64_t monotonic_ns(void) { return clock_ticks(false); }

// CUPTI's own clock.
static inline uint64_t realtime_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// The driver must be running. Both return false, and say why, if nothing can be recorded.
bool session_find(int driver_version, char trouble[TROUBLE_BYTES]);
bool session_begin(CUpti_BuffersCallbackRequestFunc lend, CUpti_BuffersCallbackCompleteFunc take,
                   char trouble[TROUBLE_BYTES]);
CUptiResult session_record(bool on);
// Frees CUPTI for another client. Recording must be off.
void session_leave(void);

#endif

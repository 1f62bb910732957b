// Pausing and resuming, for omp_control_tool, MPI_Pcontrol and OMPTEL_START.
#ifndef OMPTEL_PAUSE_H
#define OMPTEL_PAUSE_H

#include <stdatomic.h>
#include <stdbool.h>

// The commands and results of omp_control_tool.
enum control_command { CONTROL_START = 1, CONTROL_PAUSE, CONTROL_FLUSH, CONTROL_END };
enum control_result { CONTROL_NO_TOOL = -2, CONTROL_SUCCESS = 0, CONTROL_IGNORED = 1 };

extern _Atomic bool pause_flag __attribute__((visibility("hidden")));

// Says that what begins during a pause leaves a RECORD_PAUSED_SITE.
extern bool pause_keeps_sites __attribute__((visibility("hidden")));

static inline bool is_paused(void) {
  return atomic_load_explicit(&pause_flag, memory_order_relaxed);
}

// Pauses a process that has only just begun to be traced.
void pause_from_start(void);
enum control_result pause_control(int command);

#endif

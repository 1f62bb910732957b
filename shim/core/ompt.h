// The part of the OpenMP tool interface (OpenMP 5.2, chapter 19) that the library uses. It is
// declared here so that any C compiler can build the library, with or without omp-tools.h.
#ifndef OMPTEL_OMPT_H
#define OMPTEL_OMPT_H

#include <stdint.h>

enum ompt_event {
  OMPT_TASK_CREATE = 5,
  OMPT_TASK_SCHEDULE = 6,
  OMPT_TARGET = 8,
  OMPT_TARGET_DATA_OP = 9,
  OMPT_TARGET_SUBMIT = 10,
  OMPT_DEVICE_INITIALIZE = 12,
  OMPT_DEVICE_FINALIZE = 13,
  OMPT_DEVICE_LOAD = 14,
  OMPT_TARGET_EMI = 33,
  OMPT_TARGET_DATA_OP_EMI = 34,
  OMPT_TARGET_SUBMIT_EMI = 35,
};

enum { OMPT_SET_SOMETIMES = 3 }; // the least answer to a registration that promises calls
enum { OMPT_TASK_TARGET = 0x8, OMPT_TASK_UNDEFERRED = 0x8000000 };
enum { OMPT_ALLOC = 1, OMPT_DELETE = 4, OMPT_ASYNC = 0x10 };
enum { OMPT_TRANSFER_TO_DEVICE = 2, OMPT_TRANSFER_FROM_DEVICE = 3, OMPT_TRANSFER = 7 };

typedef uint64_t ompt_data; // a union of this and a pointer
typedef void (*ompt_function)(void);
typedef ompt_function (*ompt_lookup)(const char *name);
typedef int (*ompt_set_callback)(int event, ompt_function callback);

struct ompt_start_tool_result {
  int (*initialize)(ompt_lookup lookup, int initial_device, ompt_data *tool_data);
  void (*finalize)(ompt_data *tool_data);
  ompt_data tool_data;
};

struct ompt_start_tool_result *ompt_start_tool(unsigned version, const char *runtime);

#endif

// The part of the OpenMP tool interface (OpenMP 5.2, chapter 19) that the library uses. It is
// declared here so that any C compiler can build the library, with or without omp-tools.h.
#ifndef OMPTEL_OMPT_H
#define OMPTEL_OMPT_H

#include <stdint.h>

enum ompt_event {
  OMPT_PARALLEL_BEGIN = 3,
  OMPT_PARALLEL_END = 4,
  OMPT_TASK_CREATE = 5,
  OMPT_TASK_SCHEDULE = 6,
  OMPT_IMPLICIT_TASK = 7,
  OMPT_TARGET = 8,
  OMPT_TARGET_DATA_OP = 9,
  OMPT_TARGET_SUBMIT = 10,
  OMPT_CONTROL_TOOL = 11,
  OMPT_DEVICE_INITIALIZE = 12,
  OMPT_DEVICE_FINALIZE = 13,
  OMPT_DEVICE_LOAD = 14,
  OMPT_SYNC_REGION_WAIT = 16,
  OMPT_TARGET_EMI = 33,
  OMPT_TARGET_DATA_OP_EMI = 34,
  OMPT_TARGET_SUBMIT_EMI = 35,
};

// Every event that the library may register.
// clang-format off
#define OMPT_EVENTS(F) \
  F(OMPT_PARALLEL_BEGIN) F(OMPT_PARALLEL_END) F(OMPT_TASK_CREATE) \
  F(OMPT_TASK_SCHEDULE) F(OMPT_IMPLICIT_TASK) F(OMPT_TARGET) \
  F(OMPT_TARGET_DATA_OP) F(OMPT_TARGET_SUBMIT) F(OMPT_CONTROL_TOOL) \
  F(OMPT_DEVICE_INITIALIZE) F(OMPT_DEVICE_FINALIZE) F(OMPT_DEVICE_LOAD) \
  F(OMPT_SYNC_REGION_WAIT) F(OMPT_TARGET_EMI) F(OMPT_TARGET_DATA_OP_EMI) \
  F(OMPT_TARGET_SUBMIT_EMI)
// clang-format on

enum { OMPT_SET_SOMETIMES = 3 }; // the least answer to a registration that promises calls
enum { OMPT_TASK_TARGET = 0x8, OMPT_TASK_UNDEFERRED = 0x8000000 };
enum { OMPT_TASK_COMPLETE = 1 };
enum { OMPT_PARALLEL_LEAGUE = 0x40000000 };
enum { OMPT_SYNC_TASKWAIT = 5, OMPT_SYNC_REDUCTION = 7, OMPT_SYNC_LAST_BARRIER = 9 };
enum { OMPT_KERNEL_REGION = 1, OMPT_ENTER_DATA = 2, OMPT_NOWAIT = 8 };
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

typedef struct ompt_start_tool_result *ompt_starter(unsigned version, const char *runtime);
ompt_starter ompt_start_tool;

#endif

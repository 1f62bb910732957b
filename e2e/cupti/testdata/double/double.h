// A stand-in for the NVIDIA driver and libcupti, which behaves as a recording from an H200 and the
// comments in CUPTI's headers say. These variables steer it:
//
//   DOUBLE_TOOL            the OMPT tool; OMP_TOOL_LIBRARIES names the driver
//   DOUBLE_DEVICES         how many GPUs there are
//   DOUBLE_DRIVER_VERSION  what cuDriverGetVersion says
//   DOUBLE_CUPTI_VERSION   what cuptiGetVersion says
//   DOUBLE_KERNEL_MS       how long each kernel goes on after its submit has returned
//   DOUBLE_CLOCK_ERROR_S   how far the fault "realtime" is from CLOCK_REALTIME
//   DOUBLE_FAULT           one of the names that is_fault is asked for
//   DOUBLE_LEDGER          a file for the sums of all work that got a record
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum work_kind { NO_WORK, KERNEL, TO_DEVICE, FROM_DEVICE, PEER, MEMSET };

// What libcupti is told of the driver's calls, once it has set the functions.
extern struct listener {
  void (*call)(enum work_kind kind, uint64_t bytes);
  void (*work_ends)(void);
} double_listener;

// False before cuInit, without a device, and after the driver's exit handler.
bool double_driver_is_usable(void);

static inline long setting(const char *name, long otherwise) {
  const char *value = getenv(name);
  return value != NULL ? atol(value) : otherwise;
}

static inline bool is_fault(const char *name) {
  const char *fault = getenv("DOUBLE_FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

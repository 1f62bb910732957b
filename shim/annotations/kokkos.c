// Kokkos's hook. Kokkos::initialize opens the library in KOKKOS_TOOLS_LIBS, and looks these
// functions up. Their types are in Kokkos_Profiling_C_Interface.h.
#include "ranges.h"

#include <stdbool.h>
#include <stdint.h>

static const struct family regions, kernels;

struct tool_settings {
  bool requires_global_fencing; // the first of its members
};

// Otherwise Kokkos waits for the device before each of the calls below.
EXPORTED void kokkosp_request_tool_settings(uint32_t count, struct tool_settings *settings) {
  if (count > 0) {
    settings->requires_global_fencing = false;
  }
}

EXPORTED void kokkosp_push_profile_region(const char *name) { range_push(&regions, name); }

EXPORTED void kokkosp_pop_profile_region(void) { range_pop(&regions); }

static void begin_kernel(const char *label, uint32_t device, uint64_t *id) {
  (void)device;
  *id = 0; // a kernel ends on the thread that began it, so it needs no id
  range_push(&kernels, label);
}

static void end_kernel(uint64_t id) {
  (void)id;
  range_pop(&kernels);
}

#define SAME_AS(function, name)                                                                    \
  EXPORTED __typeof__(function)(name) __attribute__((alias(#function)))

SAME_AS(begin_kernel, kokkosp_begin_parallel_for);
SAME_AS(begin_kernel, kokkosp_begin_parallel_reduce);
SAME_AS(begin_kernel, kokkosp_begin_parallel_scan);
SAME_AS(end_kernel, kokkosp_end_parallel_for);
SAME_AS(end_kernel, kokkosp_end_parallel_reduce);
SAME_AS(end_kernel, kokkosp_end_parallel_scan);

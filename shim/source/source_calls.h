// Sees the program's calls into libomptarget, whose arguments hold what OMPT leaves out.
#ifndef OMPTEL_SOURCE_CALLS_H
#define OMPTEL_SOURCE_CALLS_H

#include <stdbool.h>
#include <stdint.h>

// The map clauses of one construct, as parallel arrays.
struct map_list {
  const uintptr_t *bases;
  const uintptr_t *begins;
  const int64_t *sizes;
  const int64_t *types;
  const char *const *names; // NULL without -g
  uint32_t count;
};

// The bit of a map type for use_device_ptr and use_device_addr.
enum { MAP_RETURN_ADDRESS = 0x40 };

enum call_kind { CALL_CONSTRUCT, CALL_MAPPER, CALL_ROUTINE, CALL_ASYNC_ROUTINE };

// Its pointers are good only until the call returns.
struct call {
  enum call_kind kind;
  uintptr_t return_address;
  const uintptr_t *frame;
  const char *location;
  uintptr_t kernel; // the kernel's handle, or 0 for a data construct
  uint64_t bytes;   // what a routine allocates or copies
  struct map_list maps;
};

// From now on the observer sees each call before it runs. False if libomptarget is not loaded.
bool calls_intercept(void (*observer)(const struct call *call));
// The same for the calls that begin a parallel region, in the host's runtime around an address.
void calls_intercept_forks(const void *in_runtime,
                           void (*observer)(const void *code, const char *location));
// Says whether the runtime reports this call, given the code address that it reports.
bool call_is_reported(const struct call *call, const void *code);

#endif

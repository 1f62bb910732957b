// A stand-in for the device tracing of AMD's OpenMP runtime, written from that runtime's source and
// its bug reports. It is preloaded, stands between a real runtime and the tool, and uses none of
// omptel's headers. It ends the process with status 99 if the tool does what would harm the real
// one.
//
//   AMD_TOOL     the tool, if OMP_TOOL_LIBRARIES names the double itself
//   AMD_FAULT    one of the names that is_fault is asked for
//   AMD_RECORDS  how many records fill a buffer, if fewer than fit
//   AMD_LEDGER   a file that gets a line for each kernel and copy
//   AMD_KERNEL_MS  how long every kernel goes on after its launch
//   AMD_YIELDS   a file that gets how often the delivering thread yielded, and for how many ms it
//   ran
#include <omp-tools.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICES = 4, MILLISECOND = 1000000 };

extern const char *double_fault;

static inline bool is_fault(const char *name) { return strcmp(double_fault, name) == 0; }

// buffers.c

// A record's slot, from when its operation is queued.
struct slot {
  struct buffer *buffer; // NULL if the operation is not traced
  unsigned index;
  ompt_record_ompt_t *record;
};

ompt_device_t *device_handle(int device);
ompt_interface_fn_t device_lookup(const char *name);
uint64_t host_time(void);
uint64_t device_time(int device, uint64_t host_time);

// The event is one of the older three.
struct slot take_slot(int device, ompt_callbacks_t event);
// The record can be delivered from this host time on.
void fill_slot(struct slot slot, uint64_t ready_at);
// Delivers the record before returning, if it is the last that its buffer can hold.
void hurry_slot(struct slot slot);

// The end of the process, in order: the program has waited for its work and the tool may flush,
void begin_to_end(void);
// the runtime flushes for itself and its thread ends, as whenever an image is unregistered,
void flush_all(void);
void end_delivery(void);
// and no entry point may be called.
void forbid_calls(void);

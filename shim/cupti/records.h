// The records that libomptel-cupti.so writes. shim/cupti.go mirrors them.
//
// Their times are nanoseconds of CLOCK_MONOTONIC, never TSC ticks. A duration is then exact as
// CUPTI gives it, however long after the kernel its record is read.
#ifndef OMPTEL_CUPTI_RECORDS_H
#define OMPTEL_CUPTI_RECORDS_H

#include "../memory/layout.h"

// Each comment gives the record's code, payload and text.
enum device_record_kind {
  // struct device_progress. The first one says that device records will come at all.
  RECORD_DEVICE_PROGRESS = RECORD_FIRST_DEVICE_TIME,
  RECORD_DEVICE_CALL,   // struct device_call
  RECORD_DEVICE_KERNEL, // CUDA's device number; struct device_kernel; text: its name, if new
  RECORD_DEVICE_COPY,   // CUDA's device number; struct device_copy
  RECORD_DEVICE_MEMSET, // CUDA's device number; struct device_copy, with only the work and bytes
};

struct device_progress {
  uint64_t delivered_until; // all that was issued before this time has been written
  uint64_t lost;            // how many records were lost so far
  uint64_t now;             // one moment on this clock,
  uint64_t ticks;           // and on that of the rings
};

// A call of the driver that was made for an operation.
struct device_call {
  uint64_t operation;
  uint32_t correlation;
};

struct device_work {
  uint64_t start;
  uint64_t end;
  uint32_t correlation;
  uint32_t stream;
};

struct device_kernel {
  struct device_work work;
  uint64_t name; // a hash
  uint64_t grid;
  uint32_t shared_memory;
  uint16_t block;
  uint16_t registers;
};

enum copy_direction {
  COPY_UNKNOWN,
  COPY_TO_DEVICE,
  COPY_FROM_DEVICE,
  COPY_BETWEEN_DEVICES,
  COPY_WITHIN_DEVICE,
};

enum host_memory { HOST_MEMORY_UNKNOWN, HOST_MEMORY_PAGEABLE, HOST_MEMORY_PINNED };

struct device_copy {
  struct device_work work;
  uint64_t bytes;
  uint8_t direction;
  uint8_t host_memory;
};

_Static_assert(sizeof(struct device_kernel) <= PAYLOAD_BYTES, "a kernel takes one record");

#endif

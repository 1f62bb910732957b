// The records that come from OMPT's device tracing. shim/devicetrace.go mirrors them.
#ifndef OMPTEL_DEVICETRACE_RECORDS_H
#define OMPTEL_DEVICETRACE_RECORDS_H

#include "../memory/layout.h"

// Each comment gives the record's code, payload and text. The first half of the range is CUPTI's.
enum trace_record_kind {
  RECORD_TRACE_START = RECORD_FIRST_DEVICE_TIME + 8, // the device number; text: its type
  RECORD_TRACE_PAUSE,  // 1 when buffers run out or tracing stops, and 0 when it goes on
  RECORD_TRACE_CLOCK,  // the device number; struct trace_clock
  RECORD_TRACE_KERNEL, // the device number; struct trace_work
  RECORD_TRACE_DATA,   // the device number; struct trace_work
};

// One moment on three clocks. It is written ahead of the work that ended before it.
struct trace_clock {
  uint64_t device;
  uint64_t monotonic;
  uint64_t ticks;
};

// The runtime's values, unchecked. The times are on the device's clock.
struct trace_work {
  uint64_t operation;
  uint64_t region;
  uint64_t start;
  uint64_t end;
  uint64_t size; // a kernel's teams, or a data operation's bytes
  int32_t type;  // ompt_target_data_op_t
};

#endif

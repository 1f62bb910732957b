// The device's own times from OMPT's trace buffers, which AMD's runtimes offer.
#ifndef OMPTEL_DEVICETRACE_H
#define OMPTEL_DEVICETRACE_H

#include "../ompt/ompt.h"
#include "devicetime_plugin.h"

// What ompt_callback_device_initialize is given.
struct runtime_device {
  int number;
  const char *type;
  void *handle;
  ompt_lookup lookup;
};

// Returns whether the device is traced. If not, it says why, unless
// the device offers no tracing at all.
bool devicetrace_start(const struct plugin_host *host, const struct runtime_device *device,
                       char trouble[TROUBLE_BYTES]);
// Called at each operation's begin. Tracing goes on if it was stopped for an image to be
// unregistered, or if it was paused and there are buffers again.
void devicetrace_enter(uint64_t host_op_id);
// Waits for the last records, for a bounded time, unless an exit handler has.
void devicetrace_stop(void);
// From now on the device's entry points are not called.
void devicetrace_end(int device);

#endif

// Chooses the source of the device's own time, and tells it what the host is doing.
#ifndef OMPTEL_DEVICETIME_H
#define OMPTEL_DEVICETIME_H

#include "devicetrace.h"

// They bracket each operation, on its thread. The first is NULL unless device time is recorded.
extern void (*devicetime_enter)(uint64_t host_op_id);
extern void (*devicetime_leave)(void);

// The runtime has prepared a device or, with NULL, loaded an image: by then it may have started the
// NVIDIA driver. Called only if the plan allows device time.
void devicetime_start_device(const struct plugin_host *host, const struct runtime_device *device);

// It finalizes a device. The flush follows.
void devicetime_end_device(int device);
// It finalizes a device or itself, or the program exits.
void devicetime_flush(void);

#endif

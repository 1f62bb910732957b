// Loads the library that records the device's own time, and tells it what the host is doing.
#ifndef OMPTEL_DEVICETIME_H
#define OMPTEL_DEVICETIME_H

#include "plugin.h"

// They bracket each operation, on its thread. The first is NULL unless device time is recorded.
extern void (*devicetime_enter)(uint64_t host_op_id);
extern void (*devicetime_leave)(void);

// Called whenever the runtime has prepared a device, if the plan allows device time. It does
// nothing until the program itself has started the NVIDIA driver, and acts only once.
void devicetime_start(const struct plugin_host *host, const char *plugin_path);
// Called when a device or the runtime is finalized, and at exit. Never in a forked child.
void devicetime_flush(void);

#endif

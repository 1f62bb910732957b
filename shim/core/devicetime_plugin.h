// What libomptel-cupti.so offers to libomptel.so, and the part of the NVIDIA driver that both ask.
#ifndef OMPTEL_DEVICETIME_PLUGIN_H
#define OMPTEL_DEVICETIME_PLUGIN_H

#include "plugin.h"

#include <dlfcn.h>
#include <string.h>

#define NVIDIA_DRIVER "libcuda.so.1"

enum { TROUBLE_BYTES = 512 };

struct devicetime_plugin {
  unsigned layout_version;
  // Called with all signals blocked. Returns false, and says why, if nothing will be recorded.
  bool (*start)(const struct plugin_host *host, int driver_version, char trouble[TROUBLE_BYTES]);
  void (*enter)(uint64_t host_op_id);
  void (*leave)(void);
  void (*flush)(void);
};

extern const struct devicetime_plugin omptel_internal_devicetime;

// Returns the CUDA version of a driver that was started and has a device, such as 12060; else 0.
static inline int running_driver_version(void *driver) {
  int (*count_devices)(int *) = (int (*)(int *))dlsym(driver, "cuDeviceGetCount");
  int (*get_version)(int *) = (int (*)(int *))dlsym(driver, "cuDriverGetVersion");
  int devices = 0;
  int version = 0;
  bool runs = count_devices != NULL && count_devices(&devices) == 0 && devices > 0;
  return runs && get_version != NULL && get_version(&version) == 0 ? version : 0;
}

static inline void put_notice(const struct plugin_host *host, const char *line) {
  host->put(&(struct record){.kind = RECORD_NOTICE}, MARGIN_TO_END, line, strlen(line));
}

#endif

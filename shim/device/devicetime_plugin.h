// What libomptel-cupti.so offers to libomptel.so, and what the sources of device time share.
#ifndef OMPTEL_DEVICETIME_PLUGIN_H
#define OMPTEL_DEVICETIME_PLUGIN_H

#include "../memory/plugin.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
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
  // An address in the libcupti that is used.
  const void *(*library)(void);
  // Leaves CUPTI for good, as it was found. Any thread may call it, and more than once.
  void (*give_up)(void);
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

// Between these two, the thread is neither signalled nor cancelled, and keeps its errno. Threads
// that start meanwhile inherit the mask, and so take none of the program's signals.
struct undisturbed {
  sigset_t signals;
  int cancel_state;
  int error;
};

static inline struct undisturbed begin_undisturbed(void) {
  struct undisturbed before = {.error = errno};
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before.signals);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before.cancel_state);
  return before;
}

static inline void end_undisturbed(const struct undisturbed *before) {
  pthread_setcancelstate(before->cancel_state, NULL);
  pthread_sigmask(SIG_SETMASK, &before->signals, NULL);
  errno = before->error;
}

static inline void put_notice(const struct plugin_host *host, const char *line) {
  host->put(&(struct record){.kind = RECORD_NOTICE}, MARGIN_TO_END, line, strlen(line));
}

#endif

#include "devicetime.h"

#include "handover.h"

#include <stdio.h>
#include <unistd.h>

static void do_nothing(void) {}

void (*devicetime_enter)(uint64_t host_op_id);
void (*devicetime_leave)(void) = do_nothing;
static void (*_Atomic flush)(void) = do_nothing;
static _Atomic enum { NONE, CUPTI, OMPT, PARENTS } source;

// The driver is never loaded or started from here: that takes time, and breaks a later fork.
static int driver_in_use(void) {
  void *driver = dlopen(NVIDIA_DRIVER, RTLD_LAZY | RTLD_NOLOAD);
  if (driver == NULL) {
    return 0;
  }
  int version = running_driver_version(driver);
  dlclose(driver);
  return version;
}

static const struct devicetime_plugin *open_plugin(const struct plugin_host *host,
                                                   char trouble[TROUBLE_BYTES]) {
  static char path[PATH_MAX]; // too large for a small stack, and used once
  if (!host->path(path, "libomptel-cupti.so") || access(path, F_OK) != 0) {
    (void)snprintf(trouble, TROUBLE_BYTES,
                   "omptel was built without CUPTI's headers (make build CUPTI_INCLUDE=...)");
    return NULL;
  }
  void *library = dlopen(path, RTLD_NOW);
  const struct devicetime_plugin *plugin =
      library != NULL ? dlsym(library, "omptel_internal_devicetime") : NULL;
  if (plugin == NULL || plugin->layout_version != LAYOUT_VERSION) {
    (void)snprintf(trouble, TROUBLE_BYTES, "%s",
                   plugin == NULL ? dlerror() : "libomptel-cupti.so is of another release");
    return NULL;
  }
  return plugin;
}

// A forked child has neither its parent's GPU nor the threads that serve it.
static void forget_source(void) {
  source = PARENTS;
  flush = devicetime_leave = do_nothing;
  devicetime_enter = NULL;
}

static void use(void (*enter)(uint64_t), void (*leave)(void), void (*last_flush)(void)) {
  static atomic_flag registered = ATOMIC_FLAG_INIT;
  if (!atomic_flag_test_and_set(&registered)) {
    pthread_atfork(NULL, NULL, forget_source);
  }
  flush = last_flush;
  __atomic_store_n(&devicetime_leave, leave, __ATOMIC_RELEASE);
  __atomic_store_n(&devicetime_enter, enter, __ATOMIC_RELEASE);
}

static void try_cupti(const struct plugin_host *host, char trouble[TROUBLE_BYTES]) {
  static _Atomic bool tried;
  int driver_version = tried ? 0 : driver_in_use();
  if (driver_version == 0 || atomic_exchange(&tried, true)) {
    return;
  }
  const struct devicetime_plugin *plugin = open_plugin(host, trouble);
  if (plugin != NULL && plugin->start(host, driver_version, trouble)) {
    source = CUPTI;
    use(plugin->enter, plugin->leave, plugin->flush);
    handover_arrange(plugin->library(), plugin->give_up);
  }
}

// A process has one source, so that no kernel is counted twice. CUPTI comes first: it also sees
// the kernels of CUDA libraries, and says more of each.
static void choose_source(const struct plugin_host *host, const struct runtime_device *device) {
  char trouble[TROUBLE_BYTES] = "";
  if (source == NONE) {
    try_cupti(host, trouble);
  }
  if (source == CUPTI || source == PARENTS) {
    return;
  }
  if (device != NULL && devicetrace_start(host, device, trouble)) {
    source = OMPT;
    use(devicetrace_enter, do_nothing, devicetrace_stop);
    return;
  }
  static atomic_flag told = ATOMIC_FLAG_INIT;
  if (trouble[0] != '\0' && !atomic_flag_test_and_set(&told)) {
    char line[2 * TROUBLE_BYTES];
    (void)snprintf(line, sizeof line, "%s; the trace has the host's times only", trouble);
    put_notice(host, line);
  }
}

void devicetime_start_device(const struct plugin_host *host, const struct runtime_device *device) {
  struct undisturbed state = begin_undisturbed();
  choose_source(host, device);
  dlerror(); // our failures are not the program's to find
  end_undisturbed(&state);
}

void devicetime_end_device(int device) { devicetrace_end(device); }

void devicetime_flush(void) { flush(); }

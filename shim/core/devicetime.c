#include "devicetime.h"

#include "devicetime_plugin.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void do_nothing(void) {}

void (*devicetime_enter)(uint64_t host_op_id);
void (*devicetime_leave)(void) = do_nothing;
static void (*_Atomic flush)(void) = do_nothing;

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

static const struct devicetime_plugin *open_plugin(const char *path, char trouble[TROUBLE_BYTES]) {
  if (access(path, F_OK) != 0) {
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

static void start_plugin(const struct plugin_host *host, const char *path, int driver_version) {
  char trouble[TROUBLE_BYTES] = "";
  const struct devicetime_plugin *plugin = open_plugin(path, trouble);
  if (plugin != NULL && plugin->start(host, driver_version, trouble)) {
    flush = plugin->flush;
    __atomic_store_n(&devicetime_leave, plugin->leave, __ATOMIC_RELEASE);
    __atomic_store_n(&devicetime_enter, plugin->enter, __ATOMIC_RELEASE);
    return;
  }
  char line[2 * TROUBLE_BYTES];
  (void)snprintf(line, sizeof line, "%s; the trace has the host's times only", trouble);
  put_notice(host, line);
}

// Threads inherit the mask, so none that the plugin or CUPTI starts takes the program's signals.
static void start_undisturbed(const struct plugin_host *host, const char *path, int driver) {
  sigset_t all;
  sigset_t before;
  int cancel_state;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  start_plugin(host, path, driver);
  pthread_setcancelstate(cancel_state, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void devicetime_start(const struct plugin_host *host, const char *plugin_path) {
  static _Atomic bool started;
  if (started) {
    return;
  }
  int saved_errno = errno;
  int driver_version = driver_in_use();
  if (driver_version != 0 && !atomic_exchange(&started, true)) {
    start_undisturbed(host, plugin_path, driver_version);
  }
  dlerror(); // our failures are not the program's to find
  errno = saved_errno;
}

void devicetime_flush(void) { flush(); }

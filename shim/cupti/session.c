#include "session.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { DRIVER_OF_CUDA_13 = 13000 };

#define ATTRIBUTE_PER_THREAD_BUFFERS ((CUpti_ActivityAttribute)9) // early headers lack its name
#if CUPTI_API_VERSION >= 28
_Static_assert(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER == ATTRIBUTE_PER_THREAD_BUFFERS,
               "the attribute has another number");
#endif

static const char *const library_names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};

// Without the driver's calls, CUPTI ties nothing to an external id.
static const CUpti_ActivityKind activities[] = {
    CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
    CUPTI_ACTIVITY_KIND_DRIVER,
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
};

struct cupti cupti;
static CUpti_SubscriberHandle subscriber;
static uint8_t had_per_thread_buffers;

struct search {
  int driver_version;
  char *trouble;
  bool opened_any;
};

static bool resolve_functions(void *library) {
  bool complete = true;
#define RESOLVE(name)                                                                              \
  cupti.name = (__typeof__(cupti.name))dlsym(library, "cupti" #name);                              \
  complete = complete && cupti.name != NULL;
  CUPTI_FUNCTIONS(RESOLVE)
#undef RESOLVE
  return complete;
}

// A library that does not suit stays loaded: CUPTI is not made to be closed.
static bool try_library(struct search *search, const char *path, int flags) {
  void *library = dlopen(path, RTLD_LAZY | flags);
  if (library == NULL) {
    return false;
  }
  search->opened_any = true;
  Dl_info info;
  if (!resolve_functions(library) || dladdr((void *)cupti.GetVersion, &info) == 0) {
    (void)snprintf(search->trouble, TROUBLE_BYTES, "%.300s is older than CUDA 12", path);
    return false;
  }
  cupti.path = info.dli_fname;
  // Any call overflows the stack of a CUPTI 13.2 that cannot use the driver, so this comes first.
  if (search->driver_version < DRIVER_OF_CUDA_13 &&
      library == dlopen(library_names[0], RTLD_LAZY | RTLD_NOLOAD)) {
    (void)snprintf(search->trouble, TROUBLE_BYTES,
                   "%s is of CUDA 13, and the NVIDIA driver only supports CUDA %d.%d", cupti.path,
                   search->driver_version / 1000, search->driver_version % 1000 / 10);
    return false;
  }
  if (cupti.GetVersion(&cupti.version) != CUPTI_SUCCESS || !layouts_are_known(cupti.version)) {
    (void)snprintf(search->trouble, TROUBLE_BYTES,
                   "%s has CUPTI version %u, and this build of omptel reads only the records of "
                   "CUDA 12.0 to 13.%d",
                   cupti.path, cupti.version, LAST_MINOR_OF_CUDA_13);
    return false;
  }
  return true;
}

static bool try_folder(struct search *search, const char *root, const char *folder, int flags) {
  for (size_t i = 0; root != NULL && i < COUNT(library_names); i++) {
    static char path[PATH_MAX]; // too large for a small stack, and there is one search
    if (snprintf(path, sizeof path, "%s%s%s", root, folder, library_names[i]) < PATH_MAX &&
        try_library(search, path, flags)) {
      return true;
    }
  }
  return false;
}

static bool try_toolkit(struct search *search, const char *root) {
  return root != NULL && *root != '\0' &&
         (try_folder(search, root, "/extras/CUPTI/lib64/", 0) ||
          try_folder(search, root, "/lib64/", 0) || try_folder(search, root, "/lib/", 0));
}

bool session_find(int driver_version, char trouble[TROUBLE_BYTES]) {
  struct search search = {driver_version, trouble, false};
  (void)snprintf(trouble, TROUBLE_BYTES,
                 "libcupti was not found (set CUDA_HOME, or add its folder to LD_LIBRARY_PATH)");
  // A process can have only one CUPTI, so one that the program has loaded ends the search.
  bool found = try_folder(&search, "", "", RTLD_NOLOAD);
  if (search.opened_any) {
    return found;
  }
  return try_folder(&search, "", "", 0) || try_toolkit(&search, secure_getenv("CUDA_HOME")) ||
         try_toolkit(&search, secure_getenv("CUDA_PATH")) ||
         try_toolkit(&search, "/usr/local/cuda");
}

static void ignore_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *details) {
  (void)data, (void)domain, (void)id, (void)details;
}

CUptiResult session_record(bool on) {
  CUptiResult result = CUPTI_SUCCESS;
  for (size_t i = 0; i < COUNT(activities) && (!on || result == CUPTI_SUCCESS); i++) {
    result = (on ? cupti.ActivityEnable : cupti.ActivityDisable)(activities[i]);
  }
  return result;
}

static CUptiResult enable_activities(CUpti_BuffersCallbackRequestFunc lend,
                                     CUpti_BuffersCallbackCompleteFunc take) {
  // The default since CUDA 13, and unknown to early 12s. Without it, one thread's running kernel
  // holds back the records of all.
  uint8_t on = 1;
  cupti.ActivityGetAttribute(ATTRIBUTE_PER_THREAD_BUFFERS, &(size_t){sizeof on},
                             &had_per_thread_buffers);
  cupti.ActivitySetAttribute(ATTRIBUTE_PER_THREAD_BUFFERS, &(size_t){sizeof on}, &on);
  CUptiResult result = cupti.ActivityRegisterTimestampCallback(monotonic_ns);
  if (result == CUPTI_SUCCESS) {
    result = cupti.ActivityRegisterCallbacks(lend, take);
  }
  return result == CUPTI_SUCCESS ? session_record(true) : result;
}

bool session_begin(CUpti_BuffersCallbackRequestFunc lend, CUpti_BuffersCallbackCompleteFunc take,
                   char trouble[TROUBLE_BYTES]) {
  // Subscribing is how CUPTI's clients keep out of each other's way. No callback is enabled.
  CUptiResult result = cupti.Subscribe(&subscriber, ignore_callback, NULL);
  if (result == CUPTI_SUCCESS) {
    result = enable_activities(lend, take);
    if (result == CUPTI_SUCCESS) {
      return true;
    }
    session_record(false);
    session_leave();
  }
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    (void)snprintf(trouble, TROUBLE_BYTES, "CUPTI belongs to another profiler or a debugger");
    return false;
  }
  const char *reason = NULL;
  cupti.GetResultString(result, &reason);
  (void)snprintf(trouble, TROUBLE_BYTES, "%s refuses to record (%s)", cupti.path,
                 reason != NULL ? reason : "no reason given");
  return false;
}

// A clock cannot be unregistered, so ours is replaced by one like CUPTI's own.
void session_leave(void) {
  cupti.ActivityRegisterTimestampCallback(realtime_ns);
  cupti.ActivitySetAttribute(ATTRIBUTE_PER_THREAD_BUFFERS, &(size_t){sizeof had_per_thread_buffers},
                             &had_per_thread_buffers);
  cupti.Unsubscribe(subscriber);
}

// What the hooks of libomptel-annotations.so need in each process, before the program starts.
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char library_name[] = "libomptel-annotations.so";

// Reads the environment itself, because a shell has a getenv of its own that is not ready yet.
static char **find_setting(const char *start) {
  for (char **each = environ; each != NULL && *each != NULL; each++) {
    if (strncmp(*each, start, strlen(start)) == 0) {
      return each;
    }
  }
  return NULL;
}

static bool names_our_library(const char *setting) {
  return strcmp(basename(setting), library_name) == 0;
}

// Kokkos aborts if its two variables differ. They do when a script under `omptel run` names a tool
// in the other one. Ours is then replaced and not removed, since some runtimes find the auxiliary
// vector by the end of the environment.
static void yield_to_kokkos_tool(void) {
  static char replacement[] = "_OMPTEL_KOKKOS_TOOL=theirs";
  char **newer = find_setting("KOKKOS_TOOLS_LIBS=");
  char **older = find_setting("KOKKOS_PROFILE_LIBRARY=");
  if (newer != NULL && older != NULL && names_our_library(*newer) != names_our_library(*older)) {
    *(names_our_library(*newer) ? newer : older) = replacement;
  }
}

static int is_rocm_profiler(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)size;
  (void)unused;
  return strstr(module->dlpi_name, "libroctracer") != NULL ||
         strstr(module->dlpi_name, "librocprofiler64") != NULL ||
         strstr(module->dlpi_name, "librocprofiler-sdk.so") != NULL;
}

static void *open_library_beside_this_one(void) {
  Dl_info self;
  char *path = NULL;
  if (dladdr(library_name, &self) == 0 ||
      asprintf(&path, "%.*s%s", (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname,
               library_name) < 0) {
    return NULL;
  }
  void *library = dlopen(path, RTLD_LAZY);
  free(path);
  return library;
}

// ROCTx reads no variable, and keeps only the last callback that it was given. A profiler that is
// already loaded may have given one, and a profiler that comes later replaces ours.
static void listen_to_roctx(void) {
  void (*set_callback)(void *) = (void (*)(void *))dlsym(RTLD_NEXT, "roctxRegisterTracerCallback");
  if (set_callback == NULL || dl_iterate_phdr(is_rocm_profiler, NULL) != 0) {
    return;
  }
  void *library = open_library_beside_this_one();
  if (library != NULL) {
    set_callback(dlsym(library, "omptel_internal_roctx"));
  }
}

__attribute__((constructor)) static void prepare_annotations(void) {
  int saved_errno = errno;
  yield_to_kokkos_tool();
  listen_to_roctx();
  dlerror(); // the program must not find our failures there
  errno = saved_errno;
}

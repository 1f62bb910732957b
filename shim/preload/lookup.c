// Leads libomptarget to the OpenMP runtime that is loaded. It opens "libomp.so" before any tool
// starts, and Debian's runtime is called libomp.so.5, so only a preloaded library can help.
#include "../tool/startup_shared.h"

#include <errno.h>
#include <link.h>

__attribute__((visibility("default"))) llvm_open open_library __asm__(LLVM_OPEN);
_Atomic bool omptel_internal_runtime_sought;

// Looks in a loaded module and in those that it needs, which Python opens with local symbols.
static void *find_from(const char *path, const char *name) {
  void *module = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (module == NULL) {
    return NULL;
  }
  void *symbol = dlsym(module, name);
  dlclose(module);
  return symbol != (void *)open_library ? symbol : NULL;
}

// Every user of LLVM comes through here, and a process may hold several versions of it.
static llvm_open *find_original(const char *caller) {
  void *original = find_from(caller, LLVM_OPEN);
  original = original != NULL ? original : dlsym(RTLD_NEXT, LLVM_OPEN);
  for (struct link_map *map = _r_debug.r_map; original == NULL && map != NULL; map = map->l_next) {
    original = find_from(map->l_name, LLVM_OPEN); // a tail call hides the caller
  }
  return (llvm_open *)original;
}

static const void *find_runtime(const char *caller) {
  const void *connect = dlsym(RTLD_DEFAULT, "ompt_libomp_connect");
  return connect != NULL ? connect : find_from(caller, "ompt_libomp_connect");
}

void *open_library(const char *name, void *error) {
  int saved_errno = errno;
  Dl_info info;
  struct link_map *map = NULL;
  dladdr1(__builtin_return_address(0), &info, (void **)&map, RTLD_DL_LINKMAP);
  const char *caller = map != NULL ? map->l_name : "";
  llvm_open *original = find_original(caller);
  if (name != NULL && strcmp(name, "libomp.so") == 0) {
    omptel_internal_runtime_sought = true;
  }
  name = loaded_runtime_for(name, find_runtime(caller));
  dlerror(); // the program must not find our failures there
  errno = saved_errno;
  return original(name, error);
}

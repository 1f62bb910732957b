// Imitates how Kokkos 3.7 and later choose a tool, and pushes one region. With WITHOUT_TOOLS it
// imitates a build that cannot load one.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  const char *older = getenv("KOKKOS_PROFILE_LIBRARY"), *newer = getenv("KOKKOS_TOOLS_LIBS");
  if (older != NULL) {
    fputs("The variable is deprecated. Raised by Kokkos::initialize().\n", stderr);
  }
  if (older != NULL && newer != NULL && strcmp(older, newer) != 0) {
    abort();
  }
  const char *path = newer != NULL ? newer : older;
#ifdef WITHOUT_TOOLS
  if (path != NULL) {
    fputs("The variable is ignored because kokkos-tools is disabled.\n", stderr);
  }
#endif
  void *tool = path != NULL ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL;
  void (*push)(const char *) = tool != NULL ? dlsym(tool, "kokkosp_push_profile_region") : NULL;
  void (*pop)(void) = tool != NULL ? dlsym(tool, "kokkosp_pop_profile_region") : NULL;
  if (push != NULL) {
    push("hydro");
  }
  if (pop != NULL) {
    pop();
  }
#pragma omp target
  {
  }
}

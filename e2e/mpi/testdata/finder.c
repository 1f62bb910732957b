// Opens a module that links MPI, and starts MPI through dlsym, as Python's ctypes would. The second
// argument says where to look: "everywhere", or only in the module and its libraries.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

int main(int argc, char **argv) {
  void *module = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL);
  void *scope = argc > 2 && strcmp(argv[2], "everywhere") == 0 ? RTLD_DEFAULT : module;
  int (*init)(int *, char ***) = dlsym(scope, "MPI_Init");
  int (*finalize)(void) = dlsym(scope, "MPI_Finalize");
  return init(NULL, NULL) || finalize();
}

// A runtime loads its tool only when it starts, and only if the program links no other. In a
// program that links an OpenMP runtime, this loads libomptel.so first.
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static void prepare_first_of(const char *tools, const void *in_runtime) {
  char *path = strndup(tools, strcspn(tools, ":"));
  bool is_ours = path != NULL && strcmp(basename(path), "libomptel.so") == 0;
  void *library = is_ours ? dlopen(path, RTLD_LAZY) : NULL;
  free(path);
  void (*prepare)(const void *) =
      library != NULL ? (void (*)(const void *))dlsym(library, "omptel_internal_prepare") : NULL;
  if (prepare != NULL) {
    prepare(in_runtime);
  }
}

__attribute__((constructor)) static void prepare_tool(void) {
  int saved_errno = errno;
  const char *tools = getenv("OMP_TOOL_LIBRARIES");
  const void *in_runtime = dlsym(RTLD_NEXT, "__kmpc_fork_call");
  if (tools != NULL && in_runtime != NULL) {
    prepare_first_of(tools, in_runtime);
  }
  dlerror(); // the program must not find our failures there
  errno = saved_errno;
}

// A tool that starts the one in CLIENT, as those built on LLVM's ompt-multiplex.h do.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void *ompt_start_tool(unsigned version, const char *runtime) {
  void *(*start)(unsigned, const char *) =
      dlsym(dlopen(getenv("CLIENT"), RTLD_LAZY), "ompt_start_tool");
  void *client = start(version, runtime);
  puts("wrapper started");
  return client;
}

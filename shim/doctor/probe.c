// Starts a program's OpenMP runtime without the program, and prints what it offers a tool.
//
//     omptel-runtime-probe RUNTIME [LIBOMPTARGET]
//
// doctor reads the lines that begin with "probe:". The runtime may print others.
#include "../ompt/ompt.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static const struct {
  int event;
  const char *name;
} callbacks[] = {
    {OMPT_TARGET_EMI, "target_emi"},
    {OMPT_TARGET_DATA_OP_EMI, "target_data_op_emi"},
    {OMPT_TARGET_SUBMIT_EMI, "target_submit_emi"},
    {OMPT_TARGET, "target"},
    {OMPT_TARGET_DATA_OP, "target_data_op"},
    {OMPT_TARGET_SUBMIT, "target_submit"},
    {OMPT_DEVICE_INITIALIZE, "device_initialize"},
    {OMPT_DEVICE_LOAD, "device_load"},
    {OMPT_DEVICE_FINALIZE, "device_finalize"},
    {OMPT_TASK_CREATE, "task_create"},
};

static void ignore(void) {}

static int initialize(ompt_lookup lookup, int initial_device, ompt_data *tool_data) {
  (void)initial_device, (void)tool_data;
  puts("probe: tool");
  ompt_set_callback set = (ompt_set_callback)lookup("ompt_set_callback");
  for (size_t i = 0; set != NULL && i < sizeof callbacks / sizeof *callbacks; i++) {
    if (set(callbacks[i].event, ignore) >= OMPT_SET_SOMETIMES) {
      printf("probe: callback %s\n", callbacks[i].name);
    }
  }
  return 1;
}

static void finalize(ompt_data *tool_data) { (void)tool_data; }

__attribute__((visibility("default"))) struct ompt_start_tool_result *
ompt_start_tool(unsigned version, const char *runtime) {
  (void)version, (void)runtime;
  static struct ompt_start_tool_result tool = {initialize, finalize, 0};
  return &tool;
}

static void *load(const char *path) {
  void *library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
  if (library == NULL) {
    printf("probe: error %s\n", dlerror());
    exit(1);
  }
  return library;
}

static void call_if_defined(void *library, const char *name) {
  ompt_function function = (ompt_function)dlsym(library, name);
  if (function != NULL) {
    function();
  }
}

int main(int argc, char **argv) {
  if (argc < 2) {
    return 2;
  }
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  setlinebuf(stdout);
  void *runtime = load(argv[1]);
  if (argc > 2) {
    // Before LLVM 19, a constructor does this. It opens "libomp.so" to find the tool, by search
    // rules of its own; a library that it found then answers to that name.
    call_if_defined(load(argv[2]), "__tgt_rtl_init");
    void *found = dlopen("libomp.so", RTLD_LAZY | RTLD_NOLOAD);
    printf("probe: lookup %s\n", found == NULL ? "none" : found == runtime ? "same" : "other");
  }
  call_if_defined(runtime, "omp_get_max_threads");
  puts("probe: done");
  return 0;
}

// The tool as the OpenMP runtime sees it: its start and end, and the callbacks of devices.
#include "../ompt/ompt.h"

#include "../content/content.h"
#include "../device/devicetime.h"
#include "../host/host.h"
#include "../memory/pause.h"
#include "../memory/ring.h"
#include "../memory/setting.h"
#include "../offload/target.h"
#include "../ompt/multiplex.h"
#include "../ompt/words.h"
#include "../source/source.h"
#include "../source/source_elf.h"
#include "startup.h"
#include "startup_shared.h"
#include "tool.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const void *in_runtime; // an address in the library of the host's runtime

static void record_event(unsigned kind, int code, const char *text, size_t length) {
  struct record record = {.kind = (uint8_t)kind, .code = code};
  if (rings_are_open()) { // the runtime's end is no reason to trace a forked child
    writer_put(writer_current(), &record, MARGIN_TO_END, text, length);
  }
}

static void start_device_time(const struct runtime_device *device) {
  const struct plugin_host *host = omptel_internal_attach(LAYOUT_VERSION);
  if ((tool_plan.flags & PLAN_DEVICE_TIME) != 0 && host != NULL) {
    devicetime_start_device(host, device);
  }
}

static void start_source(void) {
  if ((tool_plan.flags & PLAN_COMPILER_SOURCE) != 0) {
    source_start();
  }
}

static void flush_device_time(void) {
  if (rings_are_open()) {
    int saved_errno = errno;
    devicetime_flush();
    errno = saved_errno;
  }
}

static void on_device_initialize(int device, const char *type, void *handle, ompt_lookup lookup,
                                 const char *documentation) {
  (void)documentation;
  tool_declare(RECORD_DEVICE_INIT, device, type);
  start_source(); // libomptarget may have come after the host's runtime
  // A device's records go to one tool, and name operations by the runtime's words.
  bool is_ours = multiplex_leaves_devices_to_us();
  start_device_time(is_ours ? &(struct runtime_device){device, type, handle, lookup} : NULL);
  if (!is_ours && lookup != NULL && lookup("ompt_start_trace") != NULL) {
    static const char line[] =
        "OMPT's device tracing is left to the other OMPT tool; the trace has the host's times only";
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&said)) {
      record_event(RECORD_NOTICE, 0, line, sizeof line - 1);
    }
  }
}

static void on_device_load(int device, const char *file, int64_t offset, const void *file_address,
                           size_t bytes, const void *host_address, const void *device_address,
                           uint64_t module) {
  (void)file, (void)offset, (void)file_address, (void)host_address, (void)device_address;
  (void)module;
  source_note_image_load(writer_current());
  struct record record = {.kind = RECORD_DEVICE_LOAD, .code = device, .operation.bytes = bytes};
  if (!is_paused() && !writer_put(writer_current(), &record, MARGIN_TO_BEGIN, NULL, 0)) {
    rings_tally(TALLY_LOAD, bytes);
  }
  start_device_time(NULL);
}

static void on_device_finalize(int device) {
  devicetime_end_device(device);
  flush_device_time();
  record_event(RECORD_DEVICE_FINI, device, NULL, 0);
}

static int on_control_tool(uint64_t command, uint64_t modifier, void *argument, const void *code) {
  (void)modifier, (void)argument, (void)code;
  return pause_control((int)command);
}

static enum callbacks register_callbacks(ompt_set_callback set, ompt_lookup lookup) {
  set(OMPT_DEVICE_INITIALIZE, (ompt_function)on_device_initialize);
  set(OMPT_DEVICE_LOAD, (ompt_function)on_device_load);
  set(OMPT_DEVICE_FINALIZE, (ompt_function)on_device_finalize);
  set(OMPT_CONTROL_TOOL, (ompt_function)on_control_tool);
  if (tool_plan.flags & PLAN_HOST) {
    host_register(set, lookup, in_runtime);
  }
  if (tool_plan.flags & PLAN_CONTENT) {
    content_start();
  }
  return target_register(set);
}

static struct redirection control_tool;

// LLVM answers "no tool" until its host runtime is fully up, which offload alone never brings
// about.
static int control_tool_early(int command, int modifier, void *argument) {
  int result = ((int (*)(int, int, void *))control_tool.from)(command, modifier, argument);
  return result == CONTROL_NO_TOOL && tool_start() ? pause_control(command) : result;
}

static void intercept_host_runtime(void) {
  static atomic_flag done = ATOMIC_FLAG_INIT; // a runtime may start anew after a hard pause
  if (!atomic_flag_test_and_set(&done)) {
    host_intercept(in_runtime);
    control_tool = (struct redirection){"omp_control_tool", .to = (uintptr_t)control_tool_early};
    elf_redirect(elf_module_name(in_runtime), &control_tool, 1);
  }
}

static _Atomic bool is_exiting;

static void note_exit(void) { is_exiting = true; }

static int initialize(ompt_lookup lookup, int initial_device, ompt_data *tool_data) {
  (void)initial_device, (void)tool_data; // runtimes give a wrong number; operations tell the host
  int saved_errno = errno;
  startup_end();
  (void)atexit(note_exit);
  ompt_set_callback set = lookup != NULL ? (ompt_set_callback)lookup("ompt_set_callback") : NULL;
  enum callbacks offered = set != NULL ? register_callbacks(set, lookup) : CALLBACKS_NONE;
  tool_declare(RECORD_RUNTIME_BEGIN, (int)offered, NULL);
  start_source();
  if (tool_plan.flags & PLAN_COMPILER_SOURCE) {
    intercept_host_runtime();
  }
  errno = saved_errno;
  return 1;
}

// Not the end of tracing: after a hard pause the program goes on, with MPI and its own spans.
static void finalize(ompt_data *tool_data) {
  (void)tool_data;
  flush_device_time();
  bool passed_by = &omptel_internal_runtime_sought != NULL && !omptel_internal_runtime_sought;
  // At exit the end is no news, and the sidecar would take a slow exit for a program that runs on.
  if (!is_exiting || passed_by) {
    record_event(RECORD_RUNTIME_END, passed_by, NULL, 0);
  }
}

static struct ompt_start_tool_result our_tool = {initialize, finalize, 0};

// The runtime's version is a string in its library.
static struct ompt_start_tool_result *start_beside(struct ompt_start_tool_result *other,
                                                   const char *runtime) {
  in_runtime = runtime;
  startup_begin(runtime);
  return multiplex(&our_tool, other);
}

static bool is_started;

EXPORTED struct ompt_start_tool_result *ompt_start_tool(unsigned version, const char *runtime) {
  static bool is_searching; // another tool that is started from here may start this one again
  if (is_searching || !tool_start()) {
    return NULL;
  }
  int saved_errno = errno;
  is_searching = true;
  struct ompt_start_tool_result *other =
      multiplex_start_other(version, runtime, __builtin_return_address(0));
  is_searching = false;
  errno = saved_errno;
  is_started = true;
  return start_beside(other, runtime);
}

static ompt_starter *start_linked;

// Without a linked tool the runtime goes on to OMP_TOOL_LIBRARIES, and finds this one there.
static struct ompt_start_tool_result *start_beside_linked(unsigned version, const char *runtime) {
  struct ompt_start_tool_result *linked = start_linked(version, runtime);
  return linked == NULL || is_started || !tool_start() ? linked : start_beside(linked, runtime);
}

// For libomptel-preload.so, before the program starts. There is no plan yet.
EXPORTED void omptel_internal_prepare(const void *runtime) {
  if (setting_is("OMP_TOOL", "disabled") || setting_is("OTEL_SDK_DISABLED", "true")) {
    return;
  }
  in_runtime = runtime;
  start_linked = (ompt_starter *)dlsym(RTLD_DEFAULT, "ompt_start_tool");
  elf_redirect_in(runtime, (struct redirection){"ompt_start_tool", .from = (uintptr_t)start_linked,
                                                .to = (uintptr_t)start_beside_linked});
  if (!setting_is("OMPTEL_SOURCE", "dwarf")) {
    intercept_host_runtime();
  }
}

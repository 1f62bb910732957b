// Passes the runtime's callbacks on to the tool, and makes a record of each operation.
#define _GNU_SOURCE
#include "double.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { GRANTED_TEAMS = 104, SLOW_KERNEL = 3 * MILLISECOND, MID_RUN = 40 };

const char *double_fault;

static ompt_start_tool_result_t *tool;
static ompt_callback_t tool_callbacks[64];
#define TOOL(name) ((ompt_callback_##name##_t)tool_callbacks[ompt_callback_##name])

static ompt_function_lookup_t runtime_lookup;
static pid_t owner;
static int ledger = -1;
static uint64_t wall_offset;
static _Atomic unsigned kernels, copies, regions;
static _Atomic uint64_t legacy_ids;

// The runtime's slots, which each of a thread's operations reuses.
static __thread ompt_id_t host_op_id, target_id;
static __thread int region_device;
static __thread struct {
  struct slot slot;
  int device;
  uint64_t start, bytes;
} queued;
static __thread struct {
  uint64_t kernel_id, start, end;
} previous;

static bool is_traced(int device) { return getpid() == owner && device >= 0 && device < DEVICES; }

static void queue(int device, ompt_callbacks_t event, uint64_t bytes) {
  queued.slot = is_traced(device) ? take_slot(device, event) : (struct slot){0};
  queued.device = device, queued.bytes = bytes, queued.start = host_time();
  if (queued.slot.buffer != NULL) {
    queued.slot.record->thread_id = is_fault("thread 0") ? 0 : (uint64_t)pthread_self() * 31;
    queued.slot.record->target_id = target_id;
  }
}

// Every third kernel or copy is struck by a fault. Returns whether this one was.
static bool spoil(bool is_kernel, uint64_t *id, uint64_t *start, uint64_t *end) {
  uint64_t second = device_time(0, 1000 * MILLISECOND) - device_time(0, 0);
  if (is_fault("wrong ids")) {
    *id += 1 << 30;
  } else if (is_fault("a kernel's id") && !is_kernel && previous.kernel_id != 0) {
    *id = previous.kernel_id;
  } else if (is_fault("repeated times") && !is_kernel && previous.start != 0) {
    *start = previous.start, *end = previous.end;
  } else if (is_fault("backwards")) {
    *end = *start - 1;
  } else if (is_fault("no times") && !is_kernel) {
    *start = *end = 0;
  } else if (is_fault("profiler") && is_kernel) {
    uint64_t shift = *id % 2 ? 600 * second : -600 * second;
    *start += shift, *end += shift;
  } else {
    return false;
  }
  return true;
}

static void finish(bool is_kernel, ompt_id_t *id, ompt_device_time_t *end_time) {
  unsigned count = is_kernel ? ++kernels : ++copies;
  const char *kernel_ms = getenv("AMD_KERNEL_MS");
  uint64_t lasts = kernel_ms != NULL ? atol(kernel_ms) * MILLISECOND
                   : count % 5 == 0  ? SLOW_KERNEL
                                     : 0;
  uint64_t end = host_time() + (is_kernel ? lasts : 0);
  ompt_device_time_t *start_time = &queued.slot.record->time;
  *id = host_op_id;
  *start_time = device_time(queued.device, queued.start);
  *end_time = device_time(queued.device, end);
  bool spoiled = count % 3 == 0 && spoil(is_kernel, id, start_time, end_time);
  if (is_kernel) {
    previous.kernel_id = host_op_id;
  } else {
    previous.start = *start_time, previous.end = *end_time;
  }
  char line[200];
  int length = snprintf(line, sizeof line, "%s %lu %d %lu %lu %lu %d\n",
                        is_kernel ? "kernel" : "device_copy", host_op_id, queued.device,
                        queued.start + wall_offset, end + wall_offset, queued.bytes, spoiled);
  if (ledger >= 0 && write(ledger, line, length) != length) {
    abort();
  }
  fill_slot(queued.slot, end);
  if (count % 7 == 0) {
    hurry_slot(queued.slot);
  }
}

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                      ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
                      const void *code) {
  if (is_fault("legacy callbacks")) {
    target_id = endpoint == ompt_scope_begin ? ++legacy_ids : target_id;
    TOOL(target)(kind, endpoint, device, task, target_id, code);
  } else {
    TOOL(target_emi)(kind, endpoint, device, task, target_task, target, code);
    target_id = target->value;
  }
  region_device = device < 0 ? 0 : device;
  queue(region_device, ompt_callback_target, 0);
  if (queued.slot.buffer != NULL) {
    queued.slot.record->time = 0;
    queued.slot.record->record.target =
        (ompt_record_target_t){kind, endpoint, device, 0, target_id, code};
    fill_slot(queued.slot, queued.start);
  }
  if (endpoint != ompt_scope_end) {
    return;
  }
  target_id = 0;
  if (is_fault("finalized early") && ++regions == MID_RUN) {
    begin_to_end();
    tool->finalize(&tool->tool_data);
  }
}

static void on_data_op(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task,
                       ompt_data_t *target, ompt_id_t *unused, ompt_target_data_op_t type,
                       void *src, int src_device, void *dest, int dest_device, size_t bytes,
                       const void *code) {
  (void)unused;
  bool is_copy =
      type == ompt_target_data_transfer_to_device || type == ompt_target_data_transfer_from_device;
  int device = type == ompt_target_data_alloc || type == ompt_target_data_transfer_to_device
                   ? dest_device
                   : src_device;
  if (endpoint == ompt_scope_end && !is_copy) {
    queue(device, ompt_callback_target_data_op, bytes);
  }
  if (endpoint == ompt_scope_end && queued.slot.buffer != NULL) {
    ompt_record_target_data_op_t *record = &queued.slot.record->record.target_data_op;
    *record = (ompt_record_target_data_op_t){host_op_id,  type,  src, src_device, dest,
                                             dest_device, bytes, 0,   code};
    if (is_copy) {
      finish(false, &record->host_op_id, &record->end_time);
    } else {
      queued.slot.record->time = record->end_time = device_time(device, queued.start);
      fill_slot(queued.slot, queued.start);
    }
  }
  if (!is_fault("legacy callbacks")) {
    TOOL(target_data_op_emi)(endpoint, target_task, target, &host_op_id, type, src, src_device,
                             dest, dest_device, bytes, code);
  } else if (endpoint == (type == ompt_target_data_alloc ? ompt_scope_end : ompt_scope_begin)) {
    TOOL(target_data_op)(target_id, host_op_id = ++legacy_ids, type, src, src_device, dest,
                         dest_device, bytes, code);
  }
  if (endpoint == ompt_scope_begin && is_copy) {
    queue(device, ompt_callback_target_data_op, bytes);
  }
}

static void on_submit(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *unused,
                      unsigned teams) {
  (void)unused;
  if (endpoint == ompt_scope_end && queued.slot.buffer != NULL) {
    ompt_record_target_kernel_t *record = &queued.slot.record->record.target_kernel;
    *record = (ompt_record_target_kernel_t){0, teams, GRANTED_TEAMS, 0};
    finish(true, &record->host_op_id, &record->end_time);
  }
  if (!is_fault("legacy callbacks")) {
    TOOL(target_submit_emi)(endpoint, target, &host_op_id, teams);
  } else if (endpoint == ompt_scope_begin) {
    TOOL(target_submit)(target_id, host_op_id = ++legacy_ids, teams);
  }
  if (endpoint == ompt_scope_begin) {
    queue(region_device, ompt_callback_target_submit, 0);
  }
}

static void finalize(ompt_data_t *unused);

// What the runtime does whenever an image is unregistered.
static void unregister(void) {
  if (is_fault("after device_finalize")) {
    return;
  }
  if (is_fault("after finalize")) {
    finalize(NULL);
  }
  if (!is_fault("no flush at exit")) {
    flush_all();
  }
  end_delivery();
}

void __tgt_unregister_lib(void *image) {
  unregister();
  void (*next)(void *) = (void (*)(void *))dlsym(RTLD_NEXT, "__tgt_unregister_lib");
  if (next != NULL) {
    next(image);
  }
}

static void on_device_initialize(int device, const char *type, ompt_device_t *handle,
                                 ompt_function_lookup_t lookup, const char *documentation) {
  if (is_fault("a CPU too") && device == 1) {
    TOOL(device_initialize)(device, type, handle, lookup, documentation);
  } else if (!is_fault("no initialize")) {
    TOOL(device_initialize)(device, "gfx90a", device_handle(device),
                            is_fault("no lookup") ? NULL : device_lookup, NULL);
  }
}

static void on_device_finalize(int device) {
  static _Atomic int finalized;
  unregister();
  forbid_calls();
  TOOL(device_finalize)(device);
  if (is_fault("after device_finalize") && ++finalized == DEVICES) {
    flush_all();
    end_delivery();
  }
}

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback) {
  static const ompt_callback_t own[64] = {
      [ompt_callback_target_emi] = (ompt_callback_t)on_target,
      [ompt_callback_target_data_op_emi] = (ompt_callback_t)on_data_op,
      [ompt_callback_target_submit_emi] = (ompt_callback_t)on_submit,
      [ompt_callback_device_initialize] = (ompt_callback_t)on_device_initialize,
      [ompt_callback_device_finalize] = (ompt_callback_t)on_device_finalize,
  };
  tool_callbacks[event] = callback;
  if (is_fault("legacy callbacks") && event >= ompt_callback_target_emi &&
      event <= ompt_callback_target_submit_emi) {
    return ompt_set_never;
  }
  if (event >= ompt_callback_target && event <= ompt_callback_target_submit) {
    event += ompt_callback_target_emi - ompt_callback_target;
  }
  return ((ompt_set_callback_t)runtime_lookup("ompt_set_callback"))(
      event, own[event] != NULL ? own[event] : callback);
}

static ompt_interface_fn_t look_up(const char *name) {
  return strcmp(name, "ompt_set_callback") == 0 ? (ompt_interface_fn_t)set_callback
                                                : runtime_lookup(name);
}

static uint64_t find_wall_offset(void) {
  uint64_t offset = 0;
  for (int i = 0; i < 10; i++) { // each try errs only downwards
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    uint64_t found = wall.tv_sec * 1000000000ULL + wall.tv_nsec - host_time();
    offset = found > offset ? found : offset;
  }
  return offset;
}

static void exit_begins(void *unused) {
  (void)unused;
  if (getpid() == owner) {
    begin_to_end();
  }
}

// exit runs its thread's destructors before any handler.
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

static int initialize(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *unused) {
  (void)unused;
  runtime_lookup = lookup, owner = getpid(), wall_offset = find_wall_offset();
  if (getenv("AMD_LEDGER") != NULL) {
    ledger = open(getenv("AMD_LEDGER"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  }
  __cxa_thread_atexit_impl(exit_begins, NULL, &owner);
  return tool->initialize(look_up, initial_device, &tool->tool_data);
}

static void finalize(ompt_data_t *unused) {
  (void)unused;
  static atomic_flag done = ATOMIC_FLAG_INIT;
  if (!is_fault("finalized early") && !atomic_flag_test_and_set(&done)) {
    tool->finalize(&tool->tool_data);
  }
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t between = {initialize, finalize, {0}};
  static bool entered; // the tool may look for other tools, and this is none
  if (entered) {
    return NULL;
  }
  entered = true;
  double_fault = getenv("AMD_FAULT") != NULL ? getenv("AMD_FAULT") : "";
  const char *path = getenv(getenv("AMD_TOOL") != NULL ? "AMD_TOOL" : "OMP_TOOL_LIBRARIES");
  if (is_fault("owns the runtime")) { // the tool then looks for another tool to run beside
    runtime = "a version in the double";
  }
  void *library = path != NULL ? dlopen(path, RTLD_LAZY) : NULL;
  tool = library != NULL
             ? ((__typeof__(&ompt_start_tool))dlsym(library, "ompt_start_tool"))(version, runtime)
             : NULL;
  return tool != NULL ? &between : NULL;
}

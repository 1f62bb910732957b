// The OMPT callbacks. They only write down what they are told: package mapping makes sense of it.
#include "ompt.h"

#include "devicetime.h"
#include "ring.h"
#include "source.h"
#include "startup.h"
#include "tool.h"

#include <errno.h>
#include <string.h>

enum { ENDPOINTS = FLAG_BEGIN | FLAG_END, MAX_DEVICE_TYPE = 128 };

static const uint64_t skipped = UINT64_MAX;        // in host_op_id: the begin was only counted
static const uint64_t task_mark = 0x7a5bULL << 48; // tells our values in a task's slots

// The deferred target task that this thread runs, and whether the sidecar knows that.
static THREAD_LOCAL uint64_t running_task;
static THREAD_LOCAL bool running_task_is_recorded;

static inline uint64_t value_of(const ompt_data *slot) { return slot != NULL ? *slot : 0; }

static inline uint64_t task_in(const ompt_data *slot) {
  uint64_t value = value_of(slot);
  return value >> 48 == task_mark >> 48 ? value : 0;
}

static inline unsigned tally_index(unsigned first, int code, int codes) {
  return code > 0 && code < codes ? first + (unsigned)code : 0;
}

static inline void record_region(int kind, unsigned flags, int device, uint64_t id, uint64_t task,
                                 ompt_data *slot, const void *code) {
  struct writer *writer = writer_current();
  uint64_t location = 0;
  if (writer->ring == NULL) {
    thread_writer = NULL;
  }
  if (writer->skipping_region) {
    writer->skipping_region = false;
    if ((flags & FLAG_BEGIN) == 0) {
      return;
    }
  }
  if (flags & FLAG_BEGIN) {
    if (!writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
      rings_tally(tally_index(TALLY_REGIONS, kind, TALLY_SUBMIT - TALLY_REGIONS), 0);
      if (writer->ring != NULL) {
        writer->skipping_region = (flags & FLAG_END) == 0;
      } else if ((flags & FLAG_END) == 0) {
        thread_writer = writer; // no ring is taken in mid-region
      }
      return;
    }
    location = source_begin_region(writer, code);
    id = flags & FLAG_LEGACY ? id : writer_new_id(writer);
    if (slot != NULL) {
      *slot = id;
    }
  }
  if (writer_has_space(writer, 1, MARGIN_TO_END)) {
    writer_next(writer, RECORD_REGION, flags, kind)->region =
        (struct region){id, (uintptr_t)slot, task, (uintptr_t)code, location, device};
    writer_publish(writer);
  }
}

static void count_operation(unsigned kind, int code, int dest_device, uint64_t bytes) {
  if (code == OMPT_TRANSFER) { // runtimes that have it call the host -1
    code = dest_device < 0 ? OMPT_TRANSFER_FROM_DEVICE : OMPT_TRANSFER_TO_DEVICE;
  }
  rings_tally(kind == RECORD_SUBMIT ? TALLY_SUBMIT : tally_index(0, code, TALLY_REGIONS), bytes);
}

// An alloc has its address at its end; a delete must be known before the address is reused.
static inline bool changes_buffers(unsigned kind, unsigned flags, int code) {
  int type = kind == RECORD_DATA ? code & ~OMPT_ASYNC : 0;
  return flags & (type == OMPT_ALLOC ? FLAG_END : type == OMPT_DELETE ? FLAG_BEGIN : 0);
}

static struct record quiet_record(unsigned flags, int code, struct operation operation) {
  flags = (flags & (FLAG_LEGACY | FLAG_TALLIED)) | ENDPOINTS | FLAG_NO_REGION | FLAG_QUIET;
  operation.id = operation.region = 0;
  return (struct record){
      .kind = RECORD_DATA, .flags = (uint8_t)flags, .code = code, .operation = operation};
}

// Only the sidecar's table of buffers knows a delete's size.
__attribute__((noinline, cold)) static void share_buffer_change(unsigned flags, int code,
                                                                struct operation operation) {
  struct record record = quiet_record(flags | FLAG_TALLIED, code, operation);
  rings_put_shared(&record);
}

__attribute__((always_inline)) static inline void record_operation(unsigned kind, unsigned flags,
                                                                   int code,
                                                                   struct operation operation,
                                                                   uint64_t *slot) {
  struct writer *writer = writer_current();
  bool begins = flags & FLAG_BEGIN;
  if (writer->ring == NULL && changes_buffers(kind, flags, code)) {
    share_buffer_change(flags, code, operation);
  }
  if (!begins && operation.id == skipped) {
    return;
  }
  enum margin margin = flags & FLAG_NO_REGION ? MARGIN_TO_BEGIN : MARGIN_INSIDE_REGION;
  bool fits = writer_has_space(writer, 1, begins ? margin : MARGIN_TO_END);
  if (begins && (flags & FLAG_LEGACY) == 0) {
    operation.id = fits ? writer_new_id(writer) : skipped;
    if (slot != NULL) {
      *slot = operation.id;
    }
  }
  if (fits) {
    writer_next(writer, kind, flags, code)->operation = operation;
    writer_publish(writer);
  } else if (begins) {
    count_operation(kind, code, operation.dest_device, operation.bytes);
  }
  void (*enter)(uint64_t) = __atomic_load_n(&devicetime_enter, __ATOMIC_ACQUIRE);
  if (__builtin_expect(enter != NULL, 0) && writer->ring != NULL) {
    if ((flags & ENDPOINTS) == FLAG_BEGIN && fits) {
      enter(operation.id);
    } else if (!begins) {
      devicetime_leave();
    }
  }
}

static void on_target_emi(int kind, int endpoint, int device, const ompt_data *task,
                          const ompt_data *target_task, ompt_data *target, const void *code) {
  // Up to LLVM 22 the deferred task's value is in task_data; later in target_task_data.
  uint64_t creator = task_in(target_task) != 0 ? task_in(target_task) : task_in(task);
  record_region(kind, endpoint & ENDPOINTS, device, value_of(target), creator, target, code);
}

static void on_target(int kind, int endpoint, int device, const ompt_data *task, uint64_t id,
                      const void *code) {
  record_region(kind, (endpoint & ENDPOINTS) | FLAG_LEGACY, device, id, task_in(task), NULL, code);
}

static bool record_task(struct writer *writer, unsigned flags, enum margin margin) {
  struct record record = {
      .kind = RECORD_TASK, .flags = (uint8_t)flags, .region.task = running_task};
  return writer_put(writer, &record, margin, NULL, 0);
}

// Returns the flags of an operation that a routine or the runtime itself asks for.
static unsigned prepare_without_region(const void *code, uint64_t bytes) {
  struct writer *writer = writer_current();
  source_note_code(writer, code);
  if (running_task != 0 && !running_task_is_recorded) {
    running_task_is_recorded = record_task(writer, FLAG_BEGIN, MARGIN_TO_BEGIN);
  }
  return FLAG_NO_REGION | (source_is_runtime_work(writer, code, bytes) ? FLAG_RUNTIME : 0);
}

static void on_data_op_emi(int endpoint, const ompt_data *target_task, const ompt_data *target,
                           uint64_t *id, int type, const void *src, int src_device,
                           const void *dest, int dest_device, size_t bytes, const void *code) {
  (void)target_task;
  unsigned flags = endpoint & ENDPOINTS;
  struct operation operation = {value_of(id), value_of(target), (uintptr_t)src, (uintptr_t)dest,
                                bytes,        src_device,       dest_device};
  if (operation.region == 0) {
    flags |= prepare_without_region(code, bytes);
    operation.region = (uintptr_t)code;
  }
  record_operation(RECORD_DATA, flags, type, operation, id);
}

static void on_data_op(uint64_t target, uint64_t id, int type, const void *src, int src_device,
                       const void *dest, int dest_device, size_t bytes, const void *code) {
  (void)code;
  struct operation operation = {id,    target,     (uintptr_t)src, (uintptr_t)dest,
                                bytes, src_device, dest_device};
  record_operation(RECORD_DATA, ENDPOINTS | FLAG_LEGACY, type, operation, NULL);
}

static void on_submit_emi(int endpoint, const ompt_data *target, uint64_t *id, unsigned teams) {
  struct operation operation = {.id = value_of(id), .region = value_of(target)};
  record_operation(RECORD_SUBMIT, endpoint & ENDPOINTS, (int)teams, operation, id);
}

static void on_submit(uint64_t target, uint64_t id, unsigned teams) {
  struct operation operation = {.id = id, .region = target};
  record_operation(RECORD_SUBMIT, ENDPOINTS | FLAG_LEGACY, (int)teams, operation, NULL);
}

// A nowait region runs on a helper thread; only here is the thread that asked for it known.
static void on_task_create(const ompt_data *parent, const void *frame, ompt_data *task, int flags,
                           int has_dependences, const void *code) {
  (void)parent, (void)frame, (void)has_dependences, (void)code;
  if ((flags & (OMPT_TASK_TARGET | OMPT_TASK_UNDEFERRED)) != OMPT_TASK_TARGET || task == NULL) {
    return;
  }
  struct writer *writer = writer_current();
  *task = task_mark;
  if (writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
    *task |= writer_new_id(writer);
    struct region region = {.task = *task, .code = (uintptr_t)source_take_async_call(writer)};
    writer_put(writer, &(struct record){.kind = RECORD_TASK, .region = region}, MARGIN_TO_END, NULL,
               0);
  }
}

// An asynchronous copy is reported with no task, so only this tells whose it is.
static void on_task_schedule(const ompt_data *prior, int status, const ompt_data *next) {
  (void)prior, (void)status;
  if (next == NULL) { // a detached task's event, which switches nothing
    return;
  }
  if (running_task_is_recorded) {
    running_task_is_recorded = false;
    record_task(writer_current(), FLAG_END, MARGIN_TO_END);
  }
  running_task = task_in(next);
}

static void record_event(unsigned kind, int code, const char *text, size_t length) {
  struct record record = {.kind = (uint8_t)kind, .code = code};
  writer_put(writer_current(), &record, MARGIN_TO_END, text, length);
}

static void start_device_time(void) {
#ifdef OMPTEL_PLUGIN_H // until devicetime.h has moved
  char path[PATH_MAX];
  const struct plugin_host *host = omptel_internal_attach(LAYOUT_VERSION);
  if ((tool_plan.flags & PLAN_DEVICE_TIME) != 0 && host != NULL) {
    devicetime_start(host, tool_path(path, "libomptel-cupti.so") ? path : "");
  }
#else
  if ((tool_plan.flags & PLAN_DEVICE_TIME) != 0 && rings_are_open()) {
    devicetime_start();
  }
#endif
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

static void on_device_initialize(int device, const char *type, const void *handle,
                                 ompt_lookup lookup, const char *documentation) {
  (void)handle, (void)lookup, (void)documentation;
  record_event(RECORD_DEVICE_INIT, device, type, type != NULL ? strnlen(type, MAX_DEVICE_TYPE) : 0);
  start_source(); // libomptarget may have come after the host's runtime
  start_device_time();
}

static void on_device_load(int device, const char *file, int64_t offset, const void *file_address,
                           size_t bytes, const void *host_address, const void *device_address,
                           uint64_t module) {
  (void)file, (void)offset, (void)file_address, (void)host_address, (void)device_address;
  (void)module;
  source_note_image_load(writer_current());
  struct record record = {.kind = RECORD_DEVICE_LOAD, .code = device, .operation.bytes = bytes};
  if (!writer_put(writer_current(), &record, MARGIN_TO_BEGIN, NULL, 0)) {
    rings_tally(TALLY_LOAD, bytes);
  }
  start_device_time();
}

static void on_device_finalize(int device) {
  flush_device_time();
  record_event(RECORD_DEVICE_FINI, device, NULL, 0);
}

// Registers the EMI callback, or where that is refused the older one.
static enum callbacks choose(ompt_set_callback set, int emi_event, ompt_function emi,
                             int legacy_event, ompt_function legacy) {
  if (set(emi_event, emi) >= OMPT_SET_SOMETIMES) {
    return CALLBACKS_EMI;
  }
  return set(legacy_event, legacy) >= OMPT_SET_SOMETIMES ? CALLBACKS_LEGACY : CALLBACKS_NONE;
}

static enum callbacks register_callbacks(ompt_set_callback set) {
  set(OMPT_TASK_CREATE, (ompt_function)on_task_create);
  set(OMPT_TASK_SCHEDULE, (ompt_function)on_task_schedule);
  set(OMPT_DEVICE_INITIALIZE, (ompt_function)on_device_initialize);
  set(OMPT_DEVICE_LOAD, (ompt_function)on_device_load);
  set(OMPT_DEVICE_FINALIZE, (ompt_function)on_device_finalize);
  choose(set, OMPT_TARGET_DATA_OP_EMI, (ompt_function)on_data_op_emi, OMPT_TARGET_DATA_OP,
         (ompt_function)on_data_op);
  choose(set, OMPT_TARGET_SUBMIT_EMI, (ompt_function)on_submit_emi, OMPT_TARGET_SUBMIT,
         (ompt_function)on_submit);
  return choose(set, OMPT_TARGET_EMI, (ompt_function)on_target_emi, OMPT_TARGET,
                (ompt_function)on_target);
}

static int initialize(ompt_lookup lookup, int initial_device, ompt_data *tool_data) {
  (void)initial_device, (void)tool_data; // runtimes give a wrong number; operations tell the host
  int saved_errno = errno;
  startup_end();
  ompt_set_callback set = lookup != NULL ? (ompt_set_callback)lookup("ompt_set_callback") : NULL;
  enum callbacks offered = set != NULL ? register_callbacks(set) : CALLBACKS_NONE;
  record_event(RECORD_RUNTIME_BEGIN, (int)offered, NULL, 0);
  start_source();
  errno = saved_errno;
  return 1;
}

// Not the end of tracing: after a hard pause the program goes on, with MPI and its own spans.
static void finalize(ompt_data *tool_data) {
  (void)tool_data;
  flush_device_time();
  record_event(RECORD_RUNTIME_END, 0, NULL, 0);
}

EXPORTED struct ompt_start_tool_result *ompt_start_tool(unsigned version, const char *runtime) {
  (void)version;
  static struct ompt_start_tool_result tool = {initialize, finalize, 0};
  if (!tool_start()) {
    return NULL;
  }
  startup_begin(runtime);
  return &tool;
}

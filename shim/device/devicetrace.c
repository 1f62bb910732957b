// This only copies what the runtime delivers. Package mapping/device checks it, converts its times
// and joins it to the operations.
#include "devicetrace.h"

#include "devicetrace_amd.h"
#include "devicetrace_api.h"
#include "devicetrace_pool.h"
#include "devicetrace_records.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
  JOB_PATIENCE_MS = 2000,
  GOOD_READING_NS = 4000,
  CLOCK_TRIES = 8,
  MAX_TYPE = 128,
};

static struct device {
  _Atomic bool traced; // the other members are set before this
  _Atomic bool stopped;
  void *handle;
  struct ompt_tracing entry;
  unsigned data_event;
  unsigned submit_event;
} devices[MAX_TRACED_DEVICES];

static const struct plugin_host *_Atomic host;
static pid_t owner;
// AMD's runtime has torn tracing down for all devices when it finalizes the first.
static _Atomic bool finalizing;
static _Atomic bool unflushed;
static _Atomic bool restart_is_due;
static void (*_Atomic running_job)(void);
static _Atomic bool paused;

static void put(unsigned kind, int code, const void *payload, size_t bytes) {
  struct record record = {.kind = (uint8_t)kind, .code = code};
  memcpy(record.payload, payload, bytes);
  host->put(&record, MARGIN_TO_BEGIN, NULL, 0); // if not, its operation is counted as lacking it
}

// ompt_translate_time would not do: AMD's is a line through two readings, which drifts away.
static void write_clock(int number, const struct device *device) {
  struct trace_clock best = {0};
  uint64_t narrowest = UINT64_MAX;
  for (int i = 0; i < CLOCK_TRIES && narrowest > GOOD_READING_NS; i++) {
    uint64_t before = clock_ticks(false);
    uint64_t ticks = host->ticks();
    uint64_t time = device->entry.get_device_time(device->handle);
    ticks += (host->ticks() - ticks) / 2;
    uint64_t width = clock_ticks(false) - before;
    if (width < narrowest) {
      narrowest = width;
      best = (struct trace_clock){time, before + width / 2, ticks};
    }
  }
  put(RECORD_TRACE_CLOCK, number, &best, sizeof best);
}

// AMD's records have the older callbacks' types, whichever were enabled.
static void write_record(int number, const struct ompt_record *record) {
  struct trace_work work = {.region = record->target_id, .start = record->time};
  unsigned kind = RECORD_TRACE_KERNEL;
  if (record->type == OMPT_TARGET_SUBMIT || record->type == OMPT_TARGET_SUBMIT_EMI) {
    work.operation = record->kernel.host_op_id;
    work.end = record->kernel.end_time;
    work.size = record->kernel.granted_teams;
  } else if (record->type == OMPT_TARGET_DATA_OP || record->type == OMPT_TARGET_DATA_OP_EMI) {
    kind = RECORD_TRACE_DATA;
    work.operation = record->data_op.host_op_id;
    work.end = record->data_op.end_time;
    work.size = record->data_op.bytes;
    work.type = record->data_op.optype;
  } else {
    return;
  }
  put(kind, number, &work, sizeof work);
}

// A buffer may come in several ranges, and the cursor is good only during this call.
static void on_buffer_complete(int number, void *buffer, size_t bytes, uint64_t cursor, int owned) {
  int saved_errno = errno;
  const struct device *device = &devices[(unsigned)number % MAX_TRACED_DEVICES];
  if (bytes != 0 && device->traced && pool_is_lent(buffer)) {
    write_clock(number, device);
    const struct ompt_record *record;
    while ((record = device->entry.get_record_ompt(buffer, cursor)) != NULL) {
      write_record(number, record);
      if (!device->entry.advance_buffer_cursor(device->handle, buffer, bytes, cursor, &cursor)) {
        break;
      }
    }
  }
  if (owned) {
    pool_take_back(buffer);
  }
  errno = saved_errno;
}

static void enable_events(const struct device *device, bool on) {
  device->entry.set_trace_ompt(device->handle, on, device->data_event);
  device->entry.set_trace_ompt(device->handle, on, device->submit_event);
}

static void put_pause(bool pause) {
  host->put(&(struct record){.kind = RECORD_TRACE_PAUSE, .code = pause}, MARGIN_TO_END, NULL, 0);
}

// A thread that finds another at it goes on. Its next operation or request tries again.
static void set_paused(bool pause) {
  static atomic_flag changing = ATOMIC_FLAG_INIT;
  if (finalizing || atomic_flag_test_and_set(&changing)) {
    return;
  }
  static bool told;
  if (pause && !told) {
    told = true;
    put_notice(host, "the OpenMP runtime keeps nearly all buffers for device records; until it "
                     "returns some, the trace has the host's times only");
  }
  if (atomic_exchange(&paused, pause) != pause) {
    put_pause(pause);
  }
  for (const struct device *device = devices; device < devices + MAX_TRACED_DEVICES; device++) {
    if (device->traced && !device->stopped) {
      enable_events(device, !pause);
    }
  }
  atomic_flag_clear(&changing);
}

static void *run_job(void *unused) {
  running_job();
  running_job = NULL;
  return unused;
}

static bool begin_job(void (*job)(void)) {
  return rings_are_open() && !finalizing &&
         atomic_compare_exchange_strong(&running_job, &(void (*)(void)){NULL}, job);
}

// The runtime's entry points have no timeout, so a job that calls them gets a thread of its own.
// Returns false if the job did not start, as when an earlier one still hangs.
static bool run_with_patience(void (*job)(void)) {
  if (!begin_job(job)) {
    return false;
  }
  struct undisturbed state = begin_undisturbed();
  pthread_t thread;
  bool started = pthread_create(&thread, NULL, run_job, NULL) == 0;
  if (started) {
    pthread_detach(thread);
  } else {
    running_job = NULL;
  }
  // Naps are counted, not the clock read: time during which the job was stopped is no wait.
  for (int waited = 0; running_job == job && waited < JOB_PATIENCE_MS; waited++) {
    usleep(1000);
  }
  if (running_job == job) {
    put_notice(host, "the OpenMP runtime did not hand over its last device records within 2 s");
  }
  end_undisturbed(&state);
  return started;
}

static bool is_tracing(const struct device *device) {
  return device->traced && !device->stopped && !finalizing;
}

static void flush_devices(void) {
  bool is_needed = atomic_exchange(&unflushed, false);
  for (const struct device *device = devices; device < devices + MAX_TRACED_DEVICES; device++) {
    if (is_needed && is_tracing(device)) {
      device->entry.flush_trace(device->handle);
    }
  }
}

// No device is stopped before all are flushed: AMD's stop discards, and disturbs the others.
static void stop_devices(void) {
  flush_devices();
  for (struct device *device = devices; device < devices + MAX_TRACED_DEVICES; device++) {
    if (is_tracing(device)) {
      device->entry.stop_trace(device->handle);
      device->stopped = true;
    }
  }
}

// The runtime is about to flush and wait on this thread itself, so this adds no wait. Another
// thread could not do it: the entry points call dlsym, and this one may be inside dlclose.
static void stop_here(void) {
  if (begin_job(stop_devices)) {
    struct undisturbed state = begin_undisturbed();
    run_job(NULL);
    put_pause(true);
    end_undisturbed(&state);
  }
}

// It does not stop: later exit handlers may offload, and the runtime stops before it finalizes.
static void flush_at_exit(void) {
  if (unflushed && getpid() == owner) {
    run_with_patience(flush_devices);
  }
}

void devicetrace_stop(void) {
  if (unflushed && run_with_patience(stop_devices)) {
    put_pause(true);
  }
}

static void on_buffer_request(int number, void **buffer, size_t *bytes) {
  int saved_errno = errno;
  amd_note_program_thread();
  *buffer = pool_lend(number, bytes);
  if (pool_is_low()) {
    set_paused(true);
  }
  // A handler that is registered now runs before the one in which the runtime unregisters its
  // images. After that one, a flush is undefined.
  if (!unflushed && !atomic_exchange(&unflushed, true)) {
    (void)atexit(flush_at_exit);
  }
  errno = saved_errno;
}

// On the program's own thread, AMD's start would drop that thread's buffers and never return them.
static void restart_devices(void) {
  for (struct device *device = devices; device < devices + MAX_TRACED_DEVICES; device++) {
    if (device->traced && device->stopped && !finalizing) {
      enable_events(device, !paused);
      device->stopped =
          !device->entry.start_trace(device->handle, on_buffer_request, on_buffer_complete);
      unflushed = true;
    }
  }
}

// Tracing starts again only with the next operation. After the last image there is none, and the
// runtime must then be left without a helper thread.
static void restart_later(void) { restart_is_due = true; }

void devicetrace_enter(uint64_t host_op_id) {
  (void)host_op_id;
  if (restart_is_due && run_with_patience(restart_devices)) {
    restart_is_due = false;
    put_pause(paused);
  }
  if (paused && pool_has_recovered()) {
    int saved_errno = errno;
    set_paused(false);
    errno = saved_errno;
  }
}

void devicetrace_end(int device) {
  finalizing = true;
  if ((unsigned)device < MAX_TRACED_DEVICES) {
    devices[device].traced = false;
  }
}

// Returns the name of an entry point that is missing, or NULL.
static const char *look_up(ompt_lookup lookup, struct ompt_tracing *entry) {
  const char *missing = NULL;
#define LOOK_UP(name)                                                                              \
  entry->name = (__typeof__(entry->name))lookup("ompt_" #name);                                    \
  missing = entry->name == NULL ? "ompt_" #name : missing
  LOOK_UP(set_trace_ompt);
  LOOK_UP(start_trace);
  LOOK_UP(flush_trace);
  LOOK_UP(stop_trace);
  LOOK_UP(advance_buffer_cursor);
  LOOK_UP(get_record_ompt);
  LOOK_UP(get_device_time);
#undef LOOK_UP
  return missing;
}

// Enables the EMI event, or where that is refused the older one. Returns which, or 0.
static unsigned enable_either(const struct device *device, unsigned emi, unsigned legacy) {
  if (device->entry.set_trace_ompt(device->handle, true, emi) >= OMPT_SET_SOMETIMES) {
    return emi;
  }
  return device->entry.set_trace_ompt(device->handle, true, legacy) >= OMPT_SET_SOMETIMES ? legacy
                                                                                          : 0;
}

// Returns NULL, or what went wrong.
static const char *start(struct device *device) {
  if (!pool_open()) {
    return "there is no memory for its buffers";
  }
  device->data_event = enable_either(device, OMPT_TARGET_DATA_OP_EMI, OMPT_TARGET_DATA_OP);
  device->submit_event = enable_either(device, OMPT_TARGET_SUBMIT_EMI, OMPT_TARGET_SUBMIT);
  if (device->data_event == 0 || device->submit_event == 0) {
    return "the OpenMP runtime refuses ompt_set_trace_ompt";
  }
  device->traced =
      device->entry.start_trace(device->handle, on_buffer_request, on_buffer_complete) != 0;
  return device->traced ? NULL : "the OpenMP runtime refuses ompt_start_trace";
}

bool devicetrace_start(const struct plugin_host *plugin_host, const struct runtime_device *offered,
                       char trouble[TROUBLE_BYTES]) {
  int number = offered->number;
  if (offered->lookup == NULL || offered->lookup("ompt_start_trace") == NULL) {
    return false;
  }
  if ((unsigned)number >= MAX_TRACED_DEVICES) {
    (void)snprintf(trouble, TROUBLE_BYTES, "only devices 0 to %d are timed",
                   MAX_TRACED_DEVICES - 1);
    return false;
  }
  struct device *device = &devices[number];
  if (device->traced) {
    return true; // a second start makes AMD's runtime print an error
  }
  host = plugin_host;
  owner = getpid();
  device->stopped = false;
  device->handle = offered->handle;
  const char *missing = look_up(offered->lookup, &device->entry);
  if (missing == NULL && device->entry.get_device_time(device->handle) == 0) {
    return false; // it has no clock, and so no times to give
  }
  const char *failure = missing != NULL ? "the OpenMP runtime lacks " : start(device);
  if (failure != NULL) {
    (void)snprintf(trouble, TROUBLE_BYTES, "device %d cannot be timed: %s%s", number, failure,
                   missing != NULL ? missing : "");
    return false;
  }
  finalizing = false; // a runtime may start anew after a hard pause
  amd_guard(stop_here, restart_later);
  const char *type = offered->type != NULL ? offered->type : "";
  host->put(&(struct record){.kind = RECORD_TRACE_START, .code = number}, MARGIN_TO_END, type,
            strnlen(type, MAX_TYPE));
  write_clock(number, device);
  return true;
}

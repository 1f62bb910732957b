// The library's life in the process, from the first device to the exit.
#include "../tool/tool.h"
#include "activity.h"
#include "buffers.h"
#include "flusher.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PAUSE_PATIENCE = 5 * MILLISECOND, FINAL_PATIENCE = 2000 * MILLISECOND };

static const struct plugin_host *host;
static pid_t owner;
static _Atomic bool unflushed; // an operation has begun since the last forced flush
static _Atomic bool hung;
enum client { OURS, LEAVING, THE_PROGRAMS };
static _Atomic enum client client; // whose CUPTI is
static uint64_t started_at;

static __thread unsigned pushed;
static __thread uint64_t last_pause;

// CUPTI keeps a buffer for as long as any work in it is running. While kernels follow each other
// closely, the periodic flush always finds one, and only the start of an operation is a quiet time.
static void flush_between_kernels(void) {
  uint64_t now = monotonic_ns();
  uint64_t lent = buffers_last_lent_here();
  if (lent != 0 && now - lent > FLUSH_PERIOD && now - last_pause > PAUSE_PATIENCE &&
      !flusher_is_busy()) {
    flusher_flush(false, PAUSE_PATIENCE);
    last_pause = monotonic_ns();
  }
}

static void enter(uint64_t host_op_id) {
  if (client != OURS) {
    return;
  }
  int saved_errno = errno;
  if (!unflushed) {
    unflushed = true;
  }
  buffers_throttle();
  flush_between_kernels();
  pushed += cupti.ActivityPushExternalCorrelationId(OPERATION_IDS, host_op_id) == CUPTI_SUCCESS;
  errno = saved_errno;
}

static void leave(void) {
  if (pushed > 0) {
    int saved_errno = errno;
    uint64_t host_op_id;
    pushed--;
    cupti.ActivityPopExternalCorrelationId(OPERATION_IDS, &host_op_id);
    errno = saved_errno;
  }
}

static void flush_everything(void) {
  int saved_errno = errno;
  unflushed = false;
  if (!(hung && flusher_is_busy()) && !flusher_flush(true, FINAL_PATIENCE) &&
      !atomic_exchange(&hung, true)) {
    put_notice(host, "CUPTI does not hand over its records; the last device spans are missing");
  }
  errno = saved_errno;
}

// After the exit handler the driver may be gone, unless the runtime has used it since.
static void flush(void) {
  if (unflushed && client == OURS) {
    flush_everything();
  }
}

// It was registered after the driver and CUPTI had started, so it runs before they are torn down.
static void flush_at_exit(void) {
  if (getpid() == owner && client == OURS) {
    flusher_end_period();
    flush_everything();
  }
}

static void tell_of_handover(void) {
  struct tm utc;
  gmtime_r(&(time_t){time(NULL)}, &utc);
  char line[TROUBLE_BYTES];
  (void)snprintf(line, sizeof line,
                 "the program has started its own profiler, which now has CUPTI; the trace has the "
                 "host's times only from %02d:%02d:%02d UTC on, %.1f s after the GPU was started",
                 utc.tm_hour, utc.tm_min, utc.tm_sec, (double)(monotonic_ns() - started_at) / 1e9);
  put_notice(host, line);
}

// The flush takes back every buffer, so that none of ours is ever handed to the program.
static void give_up(void) {
  if (client == THE_PROGRAMS || getpid() != owner) {
    return;
  }
  struct undisturbed state = begin_undisturbed();
  if (atomic_compare_exchange_strong(&client, &(enum client){OURS}, LEAVING)) {
    flusher_end_period();
    buffers_stop_recording();
    flush_everything();
    session_leave();
    tell_of_handover();
    client = THE_PROGRAMS;
  }
  for (int waited = 0; client == LEAVING && waited < 2 * (FINAL_PATIENCE / MILLISECOND); waited++) {
    usleep(1000); // another thread of the program has asked first
  }
  end_undisturbed(&state);
}

static const void *library(void) { return (const void *)cupti.GetVersion; }

static bool start(const struct plugin_host *plugin_host, int driver_version,
                  char trouble[TROUBLE_BYTES]) {
  host = plugin_host;
  owner = getpid();
  started_at = monotonic_ns();
  activity_open(host);
  if (!session_find(driver_version, trouble) ||
      !session_begin(buffers_lend, buffers_take_back, trouble)) {
    return false;
  }
  int error = flusher_start();
  if (error != 0) {
    session_record(false);
    session_leave();
    (void)snprintf(trouble, TROUBLE_BYTES, "cannot start a thread for CUPTI (%s)", strerror(error));
    return false;
  }
  (void)atexit(flush_at_exit); // failing that, the device's finalization flushes
  activity_write_progress(0);
  return true;
}

EXPORTED const struct devicetime_plugin omptel_internal_devicetime = {
    LAYOUT_VERSION, start, enter, leave, flush, library, give_up,
};

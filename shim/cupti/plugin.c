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
  if (unflushed) {
    flush_everything();
  }
}

// It was registered after the driver and CUPTI had started, so it runs before they are torn down.
static void flush_at_exit(void) {
  if (getpid() == owner) {
    flusher_end_period();
    flush_everything();
  }
}

static bool start(const struct plugin_host *plugin_host, int driver_version,
                  char trouble[TROUBLE_BYTES]) {
  host = plugin_host;
  owner = getpid();
  activity_open(host);
  if (!session_find(driver_version, trouble) ||
      !session_begin(buffers_lend, buffers_take_back, trouble)) {
    return false;
  }
  int error = flusher_start();
  if (error != 0) {
    session_end();
    (void)snprintf(trouble, TROUBLE_BYTES, "cannot start a thread for CUPTI (%s)", strerror(error));
    return false;
  }
  (void)atexit(flush_at_exit); // failing that, the device's finalization flushes
  activity_write_progress(0);
  return true;
}

EXPORTED const struct devicetime_plugin omptel_internal_devicetime = {
    LAYOUT_VERSION, start, enter, leave, flush,
};

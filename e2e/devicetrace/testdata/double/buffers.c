// The entry points, the buffers, and the thread that delivers them.
#include "double.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define NOT_READY UINT64_MAX
#define DELIVERED 0

struct buffer {
  struct buffer *next;
  int device;
  char *start;
  size_t bytes;
  unsigned capacity, used, delivered;
  bool full, flushed;
  uint64_t ready_at[];
};

static struct device {
  uint64_t enabled;
  bool traced;
  ompt_callback_buffer_request_t request;
  ompt_callback_buffer_complete_t complete;
} devices[DEVICES];

// It guards the above, and is never held during a callback.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *held; // the oldest first, but for "reversed"
static pthread_t helper;
static pid_t helper_process;
static _Atomic bool helper_runs, ending, forbidden, flushed_in_mid_run;
static _Atomic uint64_t passes, busy_until, requests, yields;
static _Atomic uint64_t helper_started_at;

static __thread struct buffer *current[DEVICES];
static __thread char *range_first, *range_last; // during a completion callback

static void require(bool holds, const char *otherwise) {
  if (!holds) {
    fprintf(stderr, "double: the tool %s\n", otherwise);
    _exit(99);
  }
}

// "spec" takes the specification's other choices, wherever AMD has made one.
static size_t stride(void) { return sizeof(ompt_record_ompt_t) + (is_fault("spec") ? 0 : 8); }

uint64_t host_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

// Far from the host's clock, and 0.1% fast.
uint64_t device_time(int device, uint64_t host) {
  uint64_t nanoseconds = (1ULL << 55) + host + host / 1000;
  return is_fault("spec") ? nanoseconds / 40 + device * 1000000000ULL : nanoseconds;
}

ompt_device_t *device_handle(int device) { return &devices[device]; }

static int number_of(ompt_device_t *handle) {
  require(!forbidden, "called an entry point after device_finalize");
  for (int device = 0; device < DEVICES; device++) {
    if (handle == &devices[device]) {
      return device;
    }
  }
  require(false, "gave a wrong device handle");
  return -1;
}

static void complete(const struct buffer *buffer, char *first, char *last, bool owned) {
  size_t bytes = first == NULL      ? 0
                 : is_fault("spec") ? buffer->bytes
                                    : (size_t)(last - first) + stride();
  range_first = first, range_last = last;
  devices[buffer->device].complete(is_fault("device 0") ? 0 : buffer->device, buffer->start, bytes,
                                   (ompt_buffer_cursor_t)first, owned);
  range_first = range_last = NULL;
}

static void release(struct buffer *buffer) {
  struct buffer **link = &held;
  while (*link != buffer) {
    link = &(*link)->next;
  }
  *link = buffer->next;
}

// Delivers a buffer's first unbroken run of finished records, or else hands it back if it is done
// with. Returns whether there may be more to do.
static bool deliver(struct buffer *buffer) {
  static unsigned ranges;
  uint64_t now = host_time();
#define IS_READY(index) (buffer->ready_at[index] != DELIVERED && buffer->ready_at[index] <= now)
  unsigned begin = 0;
  while (begin < buffer->used && !IS_READY(begin)) {
    begin++;
  }
  unsigned end = begin;
  for (; end < buffer->used && IS_READY(end); end++) {
    buffer->ready_at[end] = DELIVERED;
    buffer->delivered++;
  }
  bool done = buffer->full && buffer->delivered == buffer->used;
  if (begin == end && !done) {
    return false;
  }
  if (done) {
    release(buffer); // its thread may still look at it, so it is never freed
  }
  pthread_mutex_unlock(&lock);
  bool owned_with_records = done && begin != end && is_fault("spec");
  if (begin != end) {
    int times = ++ranges % 2 ? 1 : is_fault("twice") ? 2 : is_fault("never") ? 0 : 1;
    while (times-- > 0) {
      complete(buffer, buffer->start + begin * stride(), buffer->start + (end - 1) * stride(),
               owned_with_records);
    }
  }
  for (int times = is_fault("twice") ? 2 : 1; done && !owned_with_records && times > 0; times--) {
    complete(buffer, NULL, NULL, true);
  }
  pthread_mutex_lock(&lock);
  return !done;
}

// "hoards" is LIBOMPTARGET_OMPT_FLUSH_ON_BUFFER_FULL=false. "stalls" does so until it is short of
// buffers, and "deaf" goes on asking for them too.
static bool delivers_unasked(void) {
  static bool stall_is_over;
  stall_is_over = stall_is_over || (requests > 0 && devices[0].enabled == 0);
  return !is_fault("hoards") && !is_fault("deaf") && (!is_fault("stalls") || stall_is_over);
}

// While it holds a queued buffer that it cannot hand back, the thread only yields between passes.
static void *run_helper(void *unused) {
  while (helper_runs) {
    pthread_mutex_lock(&lock);
    bool unasked = delivers_unasked(), spins = false;
    for (struct buffer *buffer = held; buffer != NULL; buffer = buffer->next) {
      if (devices[buffer->device].traced && (buffer->flushed || (buffer->full && unasked))) {
        while (deliver(buffer)) {
        }
        spins = spins || !buffer->full || buffer->delivered < buffer->used;
      }
    }
    passes++;
    pthread_mutex_unlock(&lock);
    if (spins) {
      yields++;
      sched_yield();
    } else {
      usleep(500);
    }
  }
  return unused;
}

// In a forked child, which lacks the thread, this never returns.
static void wait_for_helper(void) {
  if (helper_runs && getpid() != helper_process) {
    dprintf(STDOUT_FILENO, "double: a forked child waits for ever\n");
  }
  for (uint64_t until = passes + 2; helper_runs && passes < until;) {
    usleep(100);
  }
}

static struct buffer *request_buffer(int device) {
  ompt_buffer_t *start = NULL;
  size_t least = is_fault("spec") ? 1000 : 0;
  size_t bytes = least;
  devices[device].request(is_fault("device 0") ? 0 : device, &start, &bytes);
  require(start != NULL && bytes >= stride() && bytes >= least, "gave a NULL or short buffer");
  unsigned capacity =
      getenv("AMD_RECORDS") ? (unsigned)atoi(getenv("AMD_RECORDS")) : bytes / stride();
  struct buffer *buffer = calloc(1, sizeof *buffer + capacity * sizeof(uint64_t));
  *buffer = (struct buffer){.device = device, .start = start, .bytes = bytes, .capacity = capacity};
  pthread_mutex_lock(&lock);
  for (const struct buffer *other = is_fault("deaf") ? NULL : held; other != NULL;
       other = other->next) {
    require(other->start + other->bytes <= buffer->start || buffer->start + bytes <= other->start,
            "reused a buffer that it does not own");
  }
  struct buffer **link = &held;
  for (bool reversed = is_fault("reversed"); *link != NULL && !reversed;) {
    link = &(*link)->next;
  }
  buffer->next = *link, *link = buffer;
  requests++;
  pthread_mutex_unlock(&lock);
  return buffer;
}

struct slot take_slot(int device, ompt_callbacks_t event) {
  require(!flushed_in_mid_run, "flushed in mid-run, after which the runtime's thread spins");
  ompt_callbacks_t emi = event + ompt_callback_target_emi - ompt_callback_target;
  pthread_mutex_lock(&lock);
  bool enabled = devices[device].enabled & (1ULL << event | 1ULL << emi);
  bool traced = devices[device].traced && (enabled || is_fault("regions"));
  struct buffer *buffer = current[device];
  bool fits = buffer != NULL && buffer->used < buffer->capacity;
  if (traced && buffer != NULL && !fits) {
    buffer->full = true;
  }
  pthread_mutex_unlock(&lock);
  if (!traced) {
    return (struct slot){0};
  }
  if (!fits) {
    buffer = current[device] = request_buffer(device);
  }
  struct slot slot = {buffer, buffer->used,
                      memset(buffer->start + buffer->used * stride(), 0xee, stride())};
  slot.record->type = is_fault("spec") ? emi : event;
  pthread_mutex_lock(&lock);
  buffer->ready_at[buffer->used++] = NOT_READY;
  pthread_mutex_unlock(&lock);
  return slot;
}

void fill_slot(struct slot slot, uint64_t ready_at) {
  pthread_mutex_lock(&lock);
  slot.buffer->ready_at[slot.index] = ready_at;
  busy_until = ready_at > busy_until ? ready_at : busy_until;
  pthread_mutex_unlock(&lock);
}

void hurry_slot(struct slot slot) {
  if (slot.index + 1 == slot.buffer->capacity && slot.buffer->capacity > 1) {
    pthread_mutex_lock(&lock);
    slot.buffer->full = true;
    pthread_mutex_unlock(&lock);
    wait_for_helper();
  }
}

static void flush(int device) {
  pthread_mutex_lock(&lock);
  for (struct buffer *buffer = held; buffer != NULL; buffer = buffer->next) {
    buffer->flushed |= buffer->device == device;
  }
  pthread_mutex_unlock(&lock);
  wait_for_helper();
}

void begin_to_end(void) {
  ending = true;
  while (host_time() <= busy_until) {
    usleep(500);
  }
}

void flush_all(void) {
  for (int device = 0; device < DEVICES; device++) {
    flush(device);
  }
}

void end_delivery(void) {
  flushed_in_mid_run = false;
  if (!atomic_exchange(&helper_runs, false)) {
    return;
  }
  pthread_join(helper, NULL);
  FILE *file = getenv("AMD_YIELDS") != NULL ? fopen(getenv("AMD_YIELDS"), "w") : NULL;
  if (file != NULL) {
    fprintf(file, "%lu %lu\n", yields, (host_time() - helper_started_at) / MILLISECOND);
    fclose(file);
  }
}

void forbid_calls(void) { forbidden = true; }

static ompt_set_result_t set_trace_ompt(ompt_device_t *handle, unsigned enable, unsigned event) {
  struct device *device = &devices[number_of(handle)];
  const uint64_t legacy = 7ULL << ompt_callback_target;
  const uint64_t emi = 7ULL << ompt_callback_target_emi;
  uint64_t known = is_fault("refuses all") ? 0 : is_fault("refuses EMI") ? legacy : legacy | emi;
  uint64_t events = event == 0 ? known : event < 64 ? known & 1ULL << event : 0;
  pthread_mutex_lock(&lock);
  device->enabled =
      enable || is_fault("deaf") ? device->enabled | events : device->enabled & ~events;
  pthread_mutex_unlock(&lock);
  return !enable       ? ompt_set_always
         : events == 0 ? ompt_set_never
         : event == 0  ? ompt_set_sometimes
                       : ompt_set_always;
}

static int start_trace(ompt_device_t *handle, ompt_callback_buffer_request_t request,
                       ompt_callback_buffer_complete_t on_complete) {
  struct device *device = &devices[number_of(handle)];
  require(device->request == NULL, "started a device twice");
  if (is_fault("start fails")) {
    return 0;
  }
  pthread_mutex_lock(&lock);
  device->request = request, device->complete = on_complete, device->traced = true;
  if (!helper_runs) {
    helper_runs = true, helper_process = getpid(), helper_started_at = host_time();
    memset(current, 0, sizeof current); // the calling thread's buffers are never filled
    pthread_create(&helper, NULL, run_helper, NULL);
  }
  pthread_mutex_unlock(&lock);
  return 1;
}

// With these faults the last records come only after the tool has been finalized.
static bool delivers_late(void) {
  return is_fault("after finalize") || is_fault("after device_finalize");
}

static int flush_trace(ompt_device_t *handle) {
  int device = number_of(handle);
  require(range_first == NULL, "flushed in a completion callback");
  flushed_in_mid_run = !ending; // which is harmless only just before an image is unregistered
  require(helper_runs, "flushed after the image was unregistered");
  while (is_fault("flush hangs")) {
    pause();
  }
  if (!delivers_late()) {
    flush(device);
  }
  return helper_runs;
}

// What was not flushed is discarded.
static int stop_trace(ompt_device_t *handle) {
  struct device *device = &devices[number_of(handle)];
  require(range_first == NULL, "stopped in a completion callback");
  require(device->request != NULL, "stopped a device twice");
  if (delivers_late()) {
    return 1;
  }
  pthread_mutex_lock(&lock);
  device->traced = false, device->request = NULL;
  bool is_last = true;
  for (int other = 0; other < DEVICES; other++) {
    is_last = is_last && !devices[other].traced;
  }
  pthread_mutex_unlock(&lock);
  if (is_last) {
    end_delivery();
  }
  return 1;
}

static char *in_range(ompt_buffer_cursor_t cursor) {
  require(!forbidden, "called an entry point after device_finalize");
  require(range_first != NULL && range_first <= (char *)cursor && (char *)cursor <= range_last,
          "used a cursor outside its range or its callback");
  return (char *)cursor;
}

static int advance_buffer_cursor(ompt_device_t *handle, ompt_buffer_t *buffer, size_t size,
                                 ompt_buffer_cursor_t cursor, ompt_buffer_cursor_t *next) {
  (void)buffer, (void)size;
  number_of(handle);
  bool more = in_range(cursor) != range_last;
  *next = more ? cursor + stride() : 0;
  return more;
}

static ompt_record_ompt_t *get_record_ompt(ompt_buffer_t *buffer, ompt_buffer_cursor_t cursor) {
  (void)buffer;
  return cursor == 0 ? NULL : (ompt_record_ompt_t *)in_range(cursor);
}

static ompt_record_t get_record_type(ompt_buffer_t *buffer, ompt_buffer_cursor_t cursor) {
  return get_record_ompt(buffer, cursor) != NULL ? ompt_record_ompt : ompt_record_invalid;
}

static ompt_device_time_t get_device_time(ompt_device_t *handle) {
  return is_fault("clock is 0") ? 0 : device_time(number_of(handle), host_time());
}

// It is off by the clock's drift.
static double translate_time(ompt_device_t *handle, ompt_device_time_t time) {
  return (double)(time - device_time(number_of(handle), 0)) * 1e-9;
}

ompt_interface_fn_t device_lookup(const char *name) {
#define OFFER(function, offered)                                                                   \
  if (strcmp(name, "ompt_" #function) == 0 && (offered)) {                                         \
    ompt_##function##_t checked = function;                                                        \
    return (ompt_interface_fn_t)checked;                                                           \
  }
  OFFER(set_trace_ompt, true)
  OFFER(start_trace, true)
  OFFER(flush_trace, true)
  OFFER(stop_trace, true)
  OFFER(advance_buffer_cursor, true)
  OFFER(get_record_ompt, true)
  OFFER(get_record_type, true)
  OFFER(get_device_time, !is_fault("no clock"))
  OFFER(translate_time, !is_fault("no clock"))
  return NULL;
}

#include "pause.h"

#include "ring.h"

_Atomic bool pause_flag;
bool pause_keeps_sites;
static _Atomic bool ended;

static void report(unsigned kind, unsigned flags, int code) {
  struct record record = {.kind = (uint8_t)kind, .flags = (uint8_t)flags, .code = code};
  writer_put(writer_current(), &record, MARGIN_TO_END, NULL, 0);
}

static void set_paused(bool paused) {
  if (atomic_exchange(&pause_flag, paused) != paused) {
    report(RECORD_PAUSE, 0, paused);
  }
}

void pause_from_start(void) {
  pause_flag = true;
  report(RECORD_PAUSE, FLAG_BEGIN, 1);
}

// The sidecar looks by itself ten times a second, so a program that flushes in every step need
// not wake it each time.
static void flush(void) {
  static _Atomic uint64_t woken;
  writer_put(writer_current(), &(struct record){.looping = LOOPING, .kind = RECORD_FLUSH},
             MARGIN_TO_END, NULL, 0);
  uint64_t now = clock_ticks(false);
  if (now - woken > LONGEST_NAP_US * 1000ULL) {
    woken = now;
    rings_wake_reader();
  }
}

static bool is_traced(void) {
  writer_current(); // which starts to trace a forked child
  return rings_are_open();
}

enum control_result pause_control(int command) {
  if (command < CONTROL_START || command > CONTROL_END || ended || !is_traced()) {
    return CONTROL_IGNORED;
  }
  if (command == CONTROL_END) {
    ended = true;
  }
  if (command != CONTROL_FLUSH) {
    set_paused(command != CONTROL_START);
  }
  if (command == CONTROL_FLUSH || command == CONTROL_END) {
    flush();
  }
  return CONTROL_SUCCESS;
}

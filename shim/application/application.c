// The calls of omptel.h.
#include "../memory/pause.h"
#include "../memory/ring.h"
#include "../memory/setting.h"
#include "../tool/tool.h"
#include "context.h"

#include <omptel.h>
#include <pthread.h>
#include <string.h>

enum {
  MAX_DEPTH = 128,
  MAX_NAME = 256, // also of a key
  MAX_VALUE = 4096,
  SPAN_BYTES = 128, // what a span and an attribute weigh, without their text
  ATTRIBUTE_BYTES = 24,
  RECENT_KEYS = 64,
};

// An application span or an outside parent. With id 0 it stands for the step.
struct frame {
  uint64_t id;
  uint64_t step;
  bool at_home;
  bool paused;            // it began during a pause, and only repeats its parent
  uint64_t nearest_id;    // the nearest of itself and its ancestors that is at home,
  struct context nearest; // and that one's context
};

// What an attribute has cost its span's trace so far.
struct charge {
  uint64_t span_and_key; // a hash
  size_t bytes;
};

struct thread_spans {
  unsigned claims, forks;
  unsigned depth;
  unsigned outside_depth; // spans up to this depth are hidden by the outside parent
  uint64_t unrecorded;    // open spans, inside all the others, that were only counted
  struct frame outside;
  struct frame stack[MAX_DEPTH];
  struct charge charges[RECENT_KEYS];
  char attribute_text[MAX_NAME + MAX_VALUE]; // too large for a small stack
};

static struct thread_spans threads[MAX_RINGS];
static unsigned forks;
static _Atomic uint64_t current_step; // twice the number, plus 1 if its span is not at home

// A forked child has none of its parent's spans, and counts steps of its own.
static void forget_spans(void) {
  forks++;
  current_step = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, forget_spans);
}

static struct thread_spans *spans_of(const struct writer *writer) {
  if (writer->ring == NULL) {
    return NULL;
  }
  struct thread_spans *spans = &threads[writer->index];
  if (spans->claims != writer->claims || spans->forks != forks) {
    spans->forks = forks;
    spans->claims = writer->claims;
    spans->depth = 0;
    spans->unrecorded = 0;
    spans->outside.id = 0;
  }
  return spans;
}

static const struct frame *innermost(const struct thread_spans *spans) {
  if (spans->outside.id != 0 && spans->outside_depth >= spans->depth) {
    return &spans->outside;
  }
  return spans->depth > 0 ? &spans->stack[spans->depth - 1] : NULL;
}

static uint64_t innermost_id(const struct thread_spans *spans) {
  const struct frame *frame = innermost(spans);
  return frame != NULL ? frame->id : 0;
}

// The parent of new spans. A span that began in an earlier step is in another trace, so is not.
static struct frame enclosing(const struct thread_spans *spans) {
  uint64_t word = atomic_load(&current_step);
  uint64_t step = word / 2;
  const struct frame *frame = spans != NULL ? innermost(spans) : NULL;
  if (frame != NULL && (frame->step == step || frame->nearest.outside)) {
    return *frame;
  }
  bool at_home = word % 2 == 0;
  return (struct frame){0, step, at_home, false, 0, context_of_step(at_home ? step : 0)};
}

static void begin_paused(struct thread_spans *spans) {
  if (spans != NULL && (spans->unrecorded > 0 || spans->depth == MAX_DEPTH)) {
    spans->unrecorded++;
  } else if (spans != NULL) {
    spans->stack[spans->depth] = enclosing(spans);
    spans->stack[spans->depth++].paused = true;
  }
}

static void span_begin(const char *name) {
  struct writer *writer = writer_current();
  struct thread_spans *spans = spans_of(writer);
  if (is_paused()) {
    begin_paused(spans);
    return;
  }
  if (spans == NULL) {
    rings_tally(TALLY_OTHER, 0);
    return;
  }
  size_t length = name != NULL ? strnlen(name, MAX_NAME) : 0;
  struct frame frame = enclosing(spans);
  struct record record = {.looping = LOOPING + 3, .kind = RECORD_SPAN, .flags = FLAG_BEGIN};
  record.scope = (struct scope){writer_new_id(writer), frame.id, frame.step, 0, 0, 0};
  frame.id = record.scope.id;
  frame.paused = false;
  frame.at_home = frame.at_home && context_charge(&frame.nearest, 1, SPAN_BYTES + length);
  if (frame.at_home) {
    record.flags |= FLAG_HOME;
    frame.nearest_id = frame.id;
    frame.nearest.span = context_span_id(frame.id);
  }
  if (spans->unrecorded == 0 && spans->depth < MAX_DEPTH &&
      writer_put(writer, &record, MARGIN_TO_BEGIN, name, length)) {
    spans->stack[spans->depth++] = frame;
  } else {
    spans->unrecorded++;
    rings_tally(TALLY_OTHER, 0);
  }
}

static void span_end(void) {
  struct writer *writer = writer_current();
  struct thread_spans *spans = spans_of(writer);
  if (spans == NULL || spans->depth + spans->unrecorded == 0) {
    return;
  }
  if (spans->unrecorded > 0) {
    spans->unrecorded--;
    return;
  }
  struct record record = {.looping = LOOPING + 3, .kind = RECORD_SPAN, .flags = FLAG_END};
  record.scope.id = spans->stack[--spans->depth].id;
  if (spans->outside_depth > spans->depth) {
    spans->outside_depth = spans->depth;
  }
  if (!spans->stack[spans->depth].paused) {
    record.scope.enclosing = innermost_id(spans);
    writer_put(writer, &record, MARGIN_TO_END, NULL, 0);
  }
}

// A value that replaces another costs only what it is longer by.
static void charge_attribute(struct thread_spans *spans, const struct frame *frame, const char *key,
                             size_t key_length, size_t bytes) {
  uint64_t hash = frame->id;
  for (size_t i = 0; i < key_length; i++) {
    hash = (hash * 0x100000001b3) ^ (unsigned char)key[i];
  }
  struct charge *charge = &spans->charges[hash % RECENT_KEYS];
  if (charge->span_and_key != hash) {
    *charge = (struct charge){hash, 0};
  }
  if (bytes > charge->bytes) {
    context_charge(&frame->nearest, 0, bytes - charge->bytes);
    charge->bytes = bytes;
  }
}

static void set_attribute(enum attribute_type type, const char *key, uint64_t bits,
                          const char *value) {
  struct writer *writer = writer_current();
  struct thread_spans *spans = spans_of(writer);
  if (spans == NULL || spans->unrecorded > 0 || key == NULL || value == NULL ||
      (spans->depth > 0 && spans->stack[spans->depth - 1].paused)) {
    return;
  }
  char *text = spans->attribute_text;
  size_t key_length = strnlen(key, MAX_NAME);
  size_t value_length = strnlen(value, MAX_VALUE);
  memcpy(text, key, key_length);
  memcpy(text + key_length, value, value_length);

  struct record record = {
      .looping = LOOPING + 1 + 2 * LOOPING_MEASURES, .kind = RECORD_ATTRIBUTE, .code = type};
  record.attribute = (struct attribute){0, bits, key_length};
  if (spans->depth > 0) {
    const struct frame *frame = &spans->stack[spans->depth - 1];
    record.attribute.scope = frame->id;
    if (frame->at_home) {
      charge_attribute(spans, frame, key, key_length, ATTRIBUTE_BYTES + key_length + value_length);
    }
  }
  writer_put(writer, &record, MARGIN_TO_BEGIN, text, key_length + value_length);
}

static void set_int(const char *key, int64_t value) {
  set_attribute(ATTRIBUTE_INT, key, (uint64_t)value, "");
}

static void set_double(const char *key, double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  set_attribute(ATTRIBUTE_DOUBLE, key, bits, "");
}

static void set_string(const char *key, const char *value) {
  set_attribute(ATTRIBUTE_STRING, key, 0, value);
}

static void complain_once_of_traceparent(struct writer *writer) {
  static const char line[] =
      "omptel_set_parent was given something that is not a W3C "
      "traceparent (00-<32 hex digits>-<16 hex digits>-01); it is taken as NULL";
  static atomic_flag said = ATOMIC_FLAG_INIT;
  if (!atomic_flag_test_and_set(&said)) {
    struct record record = {.kind = RECORD_NOTICE};
    writer_put(writer, &record, MARGIN_TO_BEGIN, line, sizeof line - 1);
  }
}

static void set_parent(const char *traceparent) {
  struct writer *writer = writer_current();
  struct thread_spans *spans = spans_of(writer);
  if (spans == NULL) {
    return;
  }
  struct context parent = {0};
  spans->outside.id = 0;
  if (traceparent != NULL && *traceparent != '\0') {
    if (context_parse(&parent, traceparent)) {
      spans->outside = (struct frame){writer_new_id(writer), 0, true, false, 0, parent};
      spans->outside_depth = spans->depth;
    } else {
      complain_once_of_traceparent(writer);
    }
  }
  struct record record = {.kind = RECORD_PARENT, .code = parent.sampled};
  record.scope = (struct scope){spans->outside.id, innermost_id(spans), 0,
                                parent.trace_high, parent.trace_low,    parent.span};
  if (!writer_put(writer, &record, MARGIN_INSIDE_REGION, NULL, 0)) {
    spans->outside.id = 0;
  }
}

static int get_traceparent(char *out) {
  if (!tool_start()) {
    return 0;
  }
  struct writer *writer = writer_current();
  struct frame frame = enclosing(spans_of(writer));
  // Once the program has the id, the span must be sent and never folded.
  struct record record = {.kind = RECORD_SHARE,
                          .scope = {frame.nearest_id, 0, frame.step, 0, 0, 0}};
  if (!writer_put(writer, &record, MARGIN_TO_BEGIN, NULL, 0)) {
    frame.nearest = context_of_step(0); // the process span always is
  }
  context_format(&frame.nearest, out);
  return 1;
}

static void step(void) {
  struct writer *writer = writer_current(); // first, since a forked child gets its plan with it
  struct context process = context_of_step(0);
  bool at_home = (tool_plan.flags & PLAN_ONE_HOME) == 0 || context_charge(&process, 1, SPAN_BYTES);
  uint64_t word = atomic_load(&current_step);
  while (!atomic_compare_exchange_weak(&current_step, &word, (word / 2 + 1) * 2 + !at_home)) {
  }
  struct record record = {
      .looping = LOOPING + 3, .kind = RECORD_STEP, .flags = at_home ? FLAG_HOME : 0};
  record.scope.step = word / 2 + 1;
  if (!writer_put(writer, &record, MARGIN_INSIDE_REGION, NULL, 0)) {
    rings_tally(TALLY_OTHER, 0);
  }
}

// What omptel.h and the Fortran module look for. Returns NULL if this process is not traced.
EXPORTED const struct omptel_api *omptel_api_v1(void) {
  static const struct omptel_api api = {span_begin, span_end,   set_int,         set_double,
                                        set_string, set_parent, get_traceparent, step};
  return !setting_is("OMP_TOOL", "disabled") && tool_start() ? &api : NULL;
}

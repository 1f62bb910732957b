// Trace contexts, as far as omptel_get_traceparent must know them without asking the sidecar.
// Package spans computes the same ids.
#ifndef OMPTEL_CONTEXT_H
#define OMPTEL_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TRACEPARENT_LENGTH = 55 };

struct context {
  uint64_t trace_high;
  uint64_t trace_low;
  uint64_t span;
  bool sampled;
  bool outside; // in a trace that omptel_set_parent named
};

// The context of a step's span. Step 0 is the process.
struct context context_of_step(uint64_t step);
uint64_t context_span_id(uint64_t scope);

// Takes a span of this size, or with spans 0 only the bytes, from the application's quota in
// the context's trace. Returns false if the quota is spent.
bool context_charge(const struct context *context, unsigned spans, size_t bytes);

// Reads a W3C traceparent, and gives the sampler's verdict on what hangs under it.
bool context_parse(struct context *context, const char *traceparent);
void context_format(const struct context *context, char out[TRACEPARENT_LENGTH + 1]);

#endif

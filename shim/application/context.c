#include "context.h"

#include "../tool/tool.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// A quota word holds, from the top: a tag of the trace id, its spans, and its bytes.
enum { QUOTA_SLOTS = 16384, BYTE_BITS = 23, SPAN_BITS = 20, TAG_SHIFT = BYTE_BITS + SPAN_BITS };

// The top two bits of what is hashed into a span id keep the three makers of ids apart.
static const uint64_t step_space = 1ULL << 62;
static const uint64_t application_space = 2ULL << 62;

static _Atomic uint64_t process_quota;
static _Atomic uint64_t quotas[QUOTA_SLOTS]; // a newer trace takes over an older one's slot

// The finalizer of SplitMix64: one to one, so different inputs never share an id.
static uint64_t mix(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

uint64_t context_span_id(uint64_t scope) {
  return mix(tool_plan.span_seed ^ (application_space | scope));
}

static bool ratio_keeps(const struct context *context) {
  return context->trace_low / 2 < tool_plan.sample_below;
}

struct context context_of_step(uint64_t step) {
  struct context context = {
      .trace_high = tool_plan.trace_high,
      .trace_low = tool_plan.trace_low,
      .span = mix(tool_plan.span_seed ^ (step_space | step)),
      .sampled = tool_plan.flags & PLAN_SAMPLED,
  };
  if (step != 0 && (tool_plan.flags & PLAN_ONE_HOME) == 0) {
    context.trace_high = mix(tool_plan.trace_seed + 2 * step);
    context.trace_low = mix(tool_plan.trace_seed + 2 * step + 1);
    context.sampled = ratio_keeps(&context);
  }
  return context;
}

bool context_charge(const struct context *context, unsigned spans, size_t bytes) {
  uint64_t most_spans = context->outside ? tool_plan.outside_spans : tool_plan.home_spans;
  uint64_t most_bytes = context->outside ? tool_plan.outside_bytes : tool_plan.home_bytes;
  uint64_t hash = mix(context->trace_high ^ mix(context->trace_low));
  bool is_process =
      context->trace_high == tool_plan.trace_high && context->trace_low == tool_plan.trace_low;
  _Atomic uint64_t *quota = is_process ? &process_quota : &quotas[hash % QUOTA_SLOTS];

  uint64_t seen = atomic_load_explicit(quota, memory_order_relaxed);
  uint64_t charged;
  do {
    uint64_t word = seen >> TAG_SHIFT == hash >> TAG_SHIFT ? seen : hash >> TAG_SHIFT << TAG_SHIFT;
    uint64_t used_spans = word >> BYTE_BITS & ((1ULL << SPAN_BITS) - 1);
    uint64_t used_bytes = word & ((1ULL << BYTE_BITS) - 1);
    if (used_spans + spans > most_spans || used_bytes >= most_bytes) {
      return false;
    }
    charged = word + ((uint64_t)spans << BYTE_BITS) + bytes;
  } while (!atomic_compare_exchange_weak(quota, &seen, charged));
  return true;
}

// Reads so many hex digits and then, unless it is 0, the separator.
static bool read_hex(const char **text, int digits, char separator, uint64_t *value) {
  *value = 0;
  for (; digits > 0; digits--, (*text)++) {
    int digit = **text | ('a' - 'A');
    if (!isxdigit((unsigned char)**text)) {
      return false;
    }
    *value = *value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
  }
  return separator == 0 || *(*text)++ == separator;
}

bool context_parse(struct context *context, const char *traceparent) {
  static const char blanks[] = " \t\r\n";
  const char *text = traceparent + strspn(traceparent, blanks);
  uint64_t version;
  uint64_t flags;
  if (!read_hex(&text, 2, '-', &version) || !read_hex(&text, 16, 0, &context->trace_high) ||
      !read_hex(&text, 16, '-', &context->trace_low) || !read_hex(&text, 16, '-', &context->span) ||
      !read_hex(&text, 2, 0, &flags)) {
    return false;
  }
  context->outside = true;
  context->sampled = tool_plan.flags & PLAN_PARENT_BASED ? flags & 1 : ratio_keeps(context);
  bool ends = text[strspn(text, blanks)] == '\0' || (version != 0 && *text == '-');
  return ends && version != 0xff && context->span != 0 &&
         (context->trace_high | context->trace_low) != 0;
}

void context_format(const struct context *context, char out[TRACEPARENT_LENGTH + 1]) {
  (void)snprintf(out, TRACEPARENT_LENGTH + 1, "00-%016" PRIx64 "%016" PRIx64 "-%016" PRIx64 "-0%d",
                 context->trace_high, context->trace_low, context->span, context->sampled);
}

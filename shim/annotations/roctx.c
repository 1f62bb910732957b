// The callback for ROCTx's libroctx64.so, which shim/preload/annotations.c registers. The numbers
// are those of roctracer_roctx.h and prof_protocol.h.
#include "ranges.h"

#include <stdint.h>

enum { DOMAIN_ROCTX = 6, OPERATION_PUSH = 1, OPERATION_POP = 2 };

static const struct family roctx;

// The arguments of a push begin with its message.
EXPORTED int omptel_internal_roctx(int domain, uint32_t operation, const char *const *arguments) {
  if (domain == DOMAIN_ROCTX && operation == OPERATION_PUSH) {
    range_push(&roctx, arguments[0]);
  } else if (domain == DOMAIN_ROCTX && operation == OPERATION_POP) {
    range_pop(&roctx);
  }
  return 0;
}

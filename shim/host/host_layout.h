// The records of the host's parallel regions. shim/host.go mirrors them.
#ifndef OMPTEL_HOST_LAYOUT_H
#define OMPTEL_HOST_LAYOUT_H

#include "../memory/layout.h"

enum host_record_kind {
  RECORD_PARALLEL = RECORD_FIRST_HOST + 1, // at its end the team's size; struct parallel
};

// A region's id ends in the index of the ring that began it.
enum { PARALLEL_RING_BITS = 9 };

// A thread's first regions, and all that are not short, have their exact wait. Of the others most
// have an estimate.
enum { EXACT_REGIONS = 10000, SHORT_REGION_TICKS = 1 << 15 };

struct parallel {
  uint64_t id;
  uint64_t code;
  uint64_t location;
  uint64_t wait_ticks; // at its end: the time spent waiting, summed over the team
  uint64_t path;       // at its begin: the id of the call path, or 0
};

_Static_assert(MAX_RINGS <= 1 << PARALLEL_RING_BITS, "a ring's index does not fit");

#endif

// The records that say what copies hold. shim/content.go mirrors them.
#ifndef OMPTEL_CONTENT_LAYOUT_H
#define OMPTEL_CONTENT_LAYOUT_H

#include "../memory/layout.h"

// The first two have an enum digest_code and a struct digest. Their text is the hashes of the
// blocks, if there are several.
enum content_record_kind {
  RECORD_BEFORE_COPY = RECORD_FIRST_CONTENT, // the host's side of the thread's next copy
  RECORD_AFTER_COPY,                         // the same of a copy from a device, once it is there
  RECORD_LENT, // struct digest, with only host: the program asked for its device address
};

enum digest_code {
  DIGEST_HASHED,
  DIGEST_AS_SENT, // as when this region copied the same range to the device
  DIGEST_UNREADABLE,
};

// A block has MIN_BLOCK_BYTES, doubled until there are at most MAX_BLOCKS.
enum { MIN_BLOCK_BYTES = 4096, MAX_BLOCKS = 256 };

struct digest {
  uint64_t host;
  uint64_t bytes;
  uint64_t block_bytes;
  uint64_t hash;
};

_Static_assert(MAX_BLOCKS * sizeof(uint64_t) <= MAX_TEXT, "the blocks do not fit");

#endif

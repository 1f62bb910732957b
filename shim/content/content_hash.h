// Hashes host memory that may not be there.
#ifndef OMPTEL_CONTENT_HASH_H
#define OMPTEL_CONTENT_HASH_H

#include "content_layout.h"

// Fills in the rest of a digest that has host and bytes. Returns the number of blocks, or 0 with
// errno set if the range cannot be read.
unsigned content_hash(struct digest *digest, uint64_t blocks[MAX_BLOCKS]);

#endif

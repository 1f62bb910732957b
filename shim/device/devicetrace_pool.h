// The buffers that the runtime borrows for its trace records. Any thread may call these.
#ifndef OMPTEL_DEVICETRACE_POOL_H
#define OMPTEL_DEVICETRACE_POOL_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_TRACED_DEVICES = 64 };

// Returns false if there is no memory.
bool pool_open(void);
// Never NULL, which would crash AMD's runtime. *bytes comes as the least size that will do, or 0.
void *pool_lend(int device, size_t *bytes);
// False for what was lent from an empty pool, and for what is not lent. Neither may be read.
bool pool_is_lent(const void *buffer);
void pool_take_back(const void *buffer);

// Tracing should be paused from the first of these to the second.
bool pool_is_low(void);
bool pool_has_recovered(void);

#endif

// The buffers that CUPTI borrows for its records.
#ifndef OMPTEL_CUPTI_BUFFERS_H
#define OMPTEL_CUPTI_BUFFERS_H

#include "session.h"

// CUPTI's two callbacks.
void buffers_lend(uint8_t **buffer, size_t *bytes, size_t *max_records);
void buffers_take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                       size_t valid_bytes);

// Pauses or resumes recording, if CUPTI cannot be refused a buffer. Not for its callbacks.
void buffers_throttle(void);
// Turns recording off for good.
void buffers_stop_recording(void);

// When the oldest buffer that is still out was lent, or `now` if that is earlier.
uint64_t buffers_oldest(uint64_t now);
// When the calling thread was last lent one, or 0.
uint64_t buffers_last_lent_here(void);

#endif

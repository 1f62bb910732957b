// Sends hashes of the host's side of copies, where OMPTEL_CONTENT asks for that.
#ifndef OMPTEL_CONTENT_H
#define OMPTEL_CONTENT_H

#include "../memory/ring.h"

// The next four functions are called only if this is set.
extern bool content_is_on __attribute__((visibility("hidden")));

// Called before a region's record is written, with that record's flags.
void content_note_region(struct writer *writer, unsigned flags, bool nowait);
// The same for a data operation, so that hashing is no part of its time.
void content_note_operation(struct writer *writer, unsigned flags, int type,
                            struct operation operation);
// Returns a function to call in place of the runtime's omp_target_memcpy.
uintptr_t content_wrap_memcpy(uintptr_t function);
// Returns the program's code address for one that the runtime reports during that function.
const void *content_caller(const void *code);

void content_start(void);
// Says that code which no callback shows may use this address's buffer, content or not.
void content_note_lent(struct writer *writer, uintptr_t host);

#endif

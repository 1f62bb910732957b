// Tells the sidecar where regions are in the source, and what their variables are called.
#ifndef OMPTEL_SOURCE_H
#define OMPTEL_SOURCE_H

#include "../memory/ring.h"

// Changes when threads must send again what they have sent: after a fork, and when an address may
// have come to stand for something else. source_forget changes it.
extern _Atomic unsigned source_generation;
void source_forget(void);

// Starts to read the compiler's strings. It does nothing until libomptarget is loaded.
void source_start(void);
// Called before a region's begin is written. Returns the value for region.location.
uint64_t source_begin_region(struct writer *writer, const void *code);
// Called before a parallel region's begin, by a thread with a ring. Returns the location's label.
uint64_t source_note_directive(struct writer *writer, const void *code, const char *location);
// Called before a record that holds a code address. The writer may have no ring.
void source_note_code(struct writer *writer, const void *code);
// Called when a device image is loaded, which may mean that a library was opened.
void source_note_image_load(const struct writer *writer);
// Says whether an operation outside any region is part of such a load.
bool source_is_runtime_work(const struct writer *writer, const void *code, uint64_t bytes);
// Called when a thread with a ring creates a target task. If omp_target_memcpy_async or its like
// does that, it returns the call's code address, which the runtime does not report.
const void *source_take_async_call(struct writer *writer);

#endif

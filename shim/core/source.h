// Tells the sidecar where regions are in the source, and what their variables are called.
#ifndef OMPTEL_SOURCE_H
#define OMPTEL_SOURCE_H

#include "ring.h"

// Starts to read the compiler's strings. Called once, from the runtime's initializer.
void source_start(void);
// Called before a region's begin is written. Returns the value for region.location.
uint64_t source_begin_region(struct writer *writer, const void *code);
// Called before a record that holds a code address. The writer may have no ring.
void source_note_code(struct writer *writer, const void *code);
// Called when a device image is loaded, which may mean that a library was opened.
void source_modules_changed(void);

#endif

// What libomptel.so offers to the MPI and CUPTI libraries of the same release.
#ifndef OMPTEL_PLUGIN_H
#define OMPTEL_PLUGIN_H

#include "ring.h"

// Every function may be called from any thread, keeps errno, and does nothing in a forked child.
struct plugin_host {
  // The clock of the records.
  uint64_t (*ticks)(void);
  // Writes a record to the calling thread's ring, and gives it its time and seal.
  bool (*put)(const struct record *record, enum margin margin, const char *text, size_t length);
  // Makes sure that the sidecar can resolve this code address.
  void (*note_code)(const void *address);
  // Counts one span that could not be recorded.
  void (*count_lost)(void);
};

// Starts the tool if nobody has yet. Returns NULL if this process is not traced.
const struct plugin_host *omptel_internal_attach(unsigned layout_version);

#endif

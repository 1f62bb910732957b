// What libomptel.so offers to the MPI and CUPTI libraries of the same release.
#ifndef OMPTEL_PLUGIN_H
#define OMPTEL_PLUGIN_H

#include "pause.h"
#include "ring.h"

#include <limits.h>

// Every function may be called from any thread, and keeps errno. A plugin must not call them in a
// forked child.
struct plugin_host {
  // The clock of the records.
  uint64_t (*ticks)(void);
  // Writes a record to the calling thread's ring, and gives it its time and seal.
  bool (*put)(const struct record *record, enum margin margin, const char *text, size_t length);
  // Writes a record that is plain LOOPING only if the thread's loop expects it, and says whether it
  // did. The record comes as its loop_identity and its words, which so stay in registers.
  bool (*repeat)(uint64_t identity, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
  // Makes sure that the sidecar can resolve this code address.
  void (*note_code)(const void *address);
  // Gives the id of the calling thread's call path, or 0.
  uint32_t (*find_callers)(void);
  // Counts one span that could not be recorded.
  void (*count_lost)(void);
  // While it is set, plugins record only what later results rest on. put does not look at it.
  const _Atomic bool *paused;
  // Takes an enum control_command.
  enum control_result (*control)(int command);
  // A word that changes whenever the calling thread writes a record, and stays readable.
  const uint64_t *(*position)(void);
  // Gives the path of a file relative to libomptel.so's folder.
  bool (*path)(char path[PATH_MAX], const char *relative);
  const struct plan *plan;
  // The folder that relative paths in the settings start from, or empty if it is unknown.
  const char *start_folder;
};

// Starts the tool if nobody has yet. Returns NULL if this process is not traced.
const struct plugin_host *omptel_internal_attach(unsigned layout_version);

#endif

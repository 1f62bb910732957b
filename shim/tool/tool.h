// The tool's life in the process: one start, by whoever needs it first, and one finish.
#ifndef OMPTEL_TOOL_H
#define OMPTEL_TOOL_H

#include "../memory/layout.h"

#include <limits.h>
#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

// Set once tool_start has returned true.
extern struct plan tool_plan;

// Starts the sidecar on the first call. Returns whether this process is traced.
bool tool_start(void);

// Writes a record that holds for the rest of the process, and for the children that it forks.
void tool_declare(unsigned kind, int code, const char *text);

// Gives the path of a file relative to the folder that this library really is in.
bool tool_path(char path[PATH_MAX], const char *relative);

#endif

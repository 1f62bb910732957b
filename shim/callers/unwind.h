// Reads from a module's unwind tables how to get from a frame to its caller's. libgcc's unwinder
// cannot be used: it keeps the rules to itself, and it crashes where the tables are wrong.
#ifndef OMPTEL_UNWIND_H
#define OMPTEL_UNWIND_H

#include <stdint.h>

// What a frame's top is counted from. The top is the caller's stack pointer, DWARF's CFA.
enum base {
  BASE_UNKNOWN, // there is no table, or it needs more than these rules
  BASE_NONE,    // the frame is the outermost
  BASE_SP,
  BASE_FP,
  // GCC has realigned the stack. The top is stored at the offset from the frame pointer, and the
  // caller's frame pointer is stored at the frame pointer.
  BASE_STORED,
};

struct rule {
  int32_t offset; // of the top from the base
  // Where the return address and the caller's frame pointer are, from the top. The latter is 0 if
  // the frame leaves that register alone.
  int32_t return_at, fp_at;
  uint8_t base;
} __attribute__((packed));

// Gives the rule of the frame that a call returns to, and how many modules the process has
// unloaded so far. It takes the dynamic linker's lock on the list of modules.
struct rule unwind_rule(uintptr_t return_address, uint64_t *unloads);

#endif

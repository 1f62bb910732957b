// The records that say where code is and what its variables are called. shim/source.go mirrors
// them. Each may be sent any number of times.
#ifndef OMPTEL_SOURCE_LAYOUT_H
#define OMPTEL_SOURCE_LAYOUT_H

#include "../memory/layout.h"

enum source_record_kind {
  RECORD_MODULE = RECORD_FIRST_SOURCE, // struct module; text: its path
  RECORD_LOCATION,                     // struct label; text: ";file;function;line;column;;"
  RECORD_KERNEL_LOCATION,              // the same, where the address is the kernel's handle
  RECORD_NAME,                         // struct label; text: ";expression;file;line;column;;"
  RECORD_ITEMS,                        // how many are in use; struct items of the next region
  RECORD_MAPPER_ITEMS,                 // the same, of the region that is open
  RECORD_PATH,                         // its id; text: return addresses, the outermost first
  RECORD_CUT_PATH,                     // the same, where further callers are unknown
};

// A path has at most so many frames, and a ring's paths so many together.
enum { MAX_PATH_DEPTH = 96, MAX_PATH_NODES = 1 << 15 };

enum { ITEMS_PER_RECORD = 2, MAX_ITEMS = 16384 };

struct module {
  uint64_t start;
  uint64_t end;
  uint64_t bias;
  uint64_t notes; // a hash of its note segments, and so of its build id
};

// Later records use the address to refer to the text.
struct label {
  uint64_t address;
};

// In place of an item's bytes: the start of an array of which a strided section is copied, and
// the pointer that leads to the named section.
enum { ITEM_STRIDED = 0, ITEM_POINTER = -1 };

// The parts of an item's map type. They are in the top byte of its name, which no address needs.
enum { ITEM_ALWAYS = 1, ITEM_DELETE = 2, ITEM_IMPLICIT = 4, ITEM_PRIVATE = 8 };
enum { ITEM_TYPE_SHIFT = 56 };

struct item {
  uint64_t address;
  int64_t bytes;
  uint64_t name;
};

_Static_assert(ITEMS_PER_RECORD * sizeof(struct item) <= PAYLOAD_BYTES, "the items do not fit");

#endif

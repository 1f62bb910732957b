// The table of wrapped functions, and the words that functions.def is written in.
#ifndef OMPTEL_MPI_FUNCTIONS_H
#define OMPTEL_MPI_FUNCTIONS_H

#include "records.h"

#include <stdbool.h>
#include <stddef.h>

// Every parameter of a wrapped function is an integer or a pointer, and so fits a word. Passed on
// as words, they arrive intact even at an MPI whose handles are wider than ours.
typedef uintptr_t word;

// The arguments by meaning. Those that a function does not have are 0.
struct arguments {
  word comm, dest, tag, source, source_tag; // dest is also a root
  // The calling rank's data. Counts and types are arrays, with one entry for each part.
  word buffer, count, counts, type, types;
  word in_place_count, in_place_counts, in_place_type, in_place_types; // if buffer is MPI_IN_PLACE
  // The buffer of a point-to-point message, and what an exchange receives into.
  word address, reply, reply_count, reply_type;
  word one, total, requests;      // the requests given: one, or an array
  word flag, done, index, status; // the answers; the last two may be arrays
  word request, message, new_comm, old_comm, info;
  word _1, _2, _3, _4, _5, _6, _7, _8, _9;
};

// What a call's bytes are the sum of.
enum parts {
  PARTS_NONE,
  PARTS_OWN,        // the calling rank's count
  PARTS_GROUP,      // a count for each rank of its group
  PARTS_PEERS,      // a count for each rank that it can send to
  PARTS_NEIGHBORS,  // a count for each neighbor that it sends to
  PARTS_PARTITIONS, // a large count for each partition
  PARTS_ELEMENT,    // one element
  PARTS_READ,       // what the status says
};

enum form {
  FORM_PLAIN,
  FORM_LARGE, // its counts are MPI_Count
  FORM_POLL,
};

enum { MAX_PARAMETERS = 13 };

struct function {
  char name[40];
  uint8_t role, parts, form;
  uint8_t parameter_count;
  uint8_t members[MAX_PARAMETERS]; // each parameter's word in struct arguments
};

enum {
#define WRAP(Name, ...) NUMBER_##Name,
#include "functions.def"
  FUNCTIONS
};

extern const struct function functions[FUNCTIONS];

// COUNT(a, b) is 2, and EACH(F, a, b) is F(a), F(b).
#define COUNT(...) PICK(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, )
#define PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, chosen, ...) chosen
#define EACH(F, ...) EACH_OF(COUNT(__VA_ARGS__))(F, __VA_ARGS__)
#define EACH_OF(count) PASTE(E, count)
#define PASTE(a, b) a##b
#define E1(F, first) F(first)
#define E2(F, first, ...) F(first), E1(F, __VA_ARGS__)
#define E3(F, first, ...) F(first), E2(F, __VA_ARGS__)
#define E4(F, first, ...) F(first), E3(F, __VA_ARGS__)
#define E5(F, first, ...) F(first), E4(F, __VA_ARGS__)
#define E6(F, first, ...) F(first), E5(F, __VA_ARGS__)
#define E7(F, first, ...) F(first), E6(F, __VA_ARGS__)
#define E8(F, first, ...) F(first), E7(F, __VA_ARGS__)
#define E9(F, first, ...) F(first), E8(F, __VA_ARGS__)
#define E10(F, first, ...) F(first), E9(F, __VA_ARGS__)
#define E11(F, first, ...) F(first), E10(F, __VA_ARGS__)
#define E12(F, first, ...) F(first), E11(F, __VA_ARGS__)
#define E13(F, first, ...) F(first), E12(F, __VA_ARGS__)

#define LIKELY(condition) __builtin_expect(condition, 1)
#define DECLARE(parameter) word parameter

#endif

// Makes the Fortran wrappers of each line of functions.def. They only note who called. The MPI's
// own binding converts handles, sentinels such as MPI_IN_PLACE, and array sections, and then calls
// the C function, whose wrapper records the call.
#include "wrappers.h"

// After the C function's parameters come ierror and the lengths of up to two strings. Words that
// the caller did not pass are read from its frame, and never used.
#define ENTRY(symbol, ...)                                                                         \
  ENTRY_OF(symbol, (EACH(DECLARE, __VA_ARGS__), word e, word l1, word l2), (__VA_ARGS__, e, l1, l2))
#define ENTRY_OF(symbol, parameters, values)                                                       \
  EXPORTED word symbol parameters {                                                                \
    static void *_Atomic known;                                                                    \
    __typeof__(symbol) *next = library_next(&known, #symbol);                                      \
    word outer =                                                                                   \
        frame_enter((word)frame_site(omptel_internal_mpi_frame, __builtin_return_address(0)));     \
    word result = next values;                                                                     \
    frame_leave(outer);                                                                            \
    return result;                                                                                 \
  }

// The first two names serve mpif.h and `use mpi`, and the others `use mpi_f08`. A name with no
// underscore is left alone: C libraries have an mpi_init of their own.
#define ENTRIES_PLAIN(name, ...)                                                                   \
  ENTRY(mpi_##name##_, __VA_ARGS__)                                                                \
  ENTRY(mpi_##name##__, __VA_ARGS__)                                                               \
  ENTRY(mpi_##name##_f08_, __VA_ARGS__)                                                            \
  ENTRY(mpi_##name##_f08ts_, __VA_ARGS__)
#define ENTRIES_POLL ENTRIES_PLAIN
// For large counts, MPICH has the first two names and Intel MPI the other two.
#define ENTRIES_LARGE(name, ...)                                                                   \
  ENTRY(mpi_##name##_f08_large_, __VA_ARGS__)                                                      \
  ENTRY(mpi_##name##_f08ts_large_, __VA_ARGS__)                                                    \
  ENTRY(mpi_##name##_c_f08_, __VA_ARGS__)                                                          \
  ENTRY(mpi_##name##_c_f08ts_, __VA_ARGS__)

#define WRAP(Name, name, form, role, parts, ...) ENTRIES_##form(name, __VA_ARGS__)
#include "functions.def"

// What `use mpi` calls when the base is a C_PTR.
ENTRY(mpi_win_allocate_cptr_, _1, _2, _3, _4, _5, _6)
ENTRY(mpi_win_allocate_shared_cptr_, _1, _2, _3, _4, _5, _6)

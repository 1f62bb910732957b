// What the wrappers are made of. None of it needs mpi.h, so most are compiled once for all MPIs.
#ifndef OMPTEL_MPI_WRAPPERS_H
#define OMPTEL_MPI_WRAPPERS_H

#include "functions.h"
#include "tracing.h"

// Returns the function of this name that the program would call without us, which may be another
// tool's. If there is none, it returns one that fails.
void *library_find_next(const char *name);

static inline void *library_next(void *_Atomic *known, const char *name) {
  void *next = atomic_load_explicit(known, memory_order_relaxed);
  if (!LIKELY(next != NULL)) {
    *known = next = library_find_next(name);
  }
  return next;
}

// Passes a call on to next, between its records. The caller is the wrapper's return address.
int call_trace(int number, word *words, void *next, const void *caller);

// The words of a call, padded to one of the two numbers of them that are passed on.
enum { FEW_PARAMETERS = 6 };
#define WORDS(...)                                                                                 \
  (word[COUNT(__VA_ARGS__) <= FEW_PARAMETERS ? FEW_PARAMETERS : MAX_PARAMETERS]) { __VA_ARGS__ }

// A tool that we passed a call on to uses PMPI_X as well, and so does MPI itself.
static inline bool is_part_of_a_call(void) { return omptel_internal_mpi_frame == FRAME_MPI; }

// Each function has two wrappers. MPI_X is what a C program calls. PMPI_X is what Fortran bindings
// call, and a tool that got MPI_X before us. Trace is an expression of next and caller.
#define C_ENTRIES(Name, role, trace, ...)                                                          \
  C_ENTRY(MPI_##Name, role, false, trace, __VA_ARGS__)                                             \
  C_ENTRY(PMPI_##Name, role, is_part_of_a_call(), trace, __VA_ARGS__)

// The label gives the wrapper its name without a clash with the declaration in mpi.h.
#define C_ENTRY(symbol, role, passes, trace, ...)                                                  \
  EXPORTED int wrap_##symbol(EACH(DECLARE, __VA_ARGS__)) __asm__(#symbol);                         \
  int wrap_##symbol(EACH(DECLARE, __VA_ARGS__)) {                                                  \
    static void *_Atomic known;                                                                    \
    __typeof__(wrap_##symbol) *next = library_next(&known, #symbol);                               \
    if ((role) == ROLE_INIT || (role) == ROLE_OPEN_SESSION) {                                      \
      tracing_start();                                                                             \
    }                                                                                              \
    if (!LIKELY(host != NULL && !(passes))) {                                                      \
      return next(__VA_ARGS__);                                                                    \
    }                                                                                              \
    const void *caller = __builtin_return_address(0);                                              \
    return trace;                                                                                  \
  }

#endif

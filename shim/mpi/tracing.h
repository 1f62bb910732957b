// The start of MPI tracing in a process, and the way to the rings.
#ifndef OMPTEL_MPI_TRACING_H
#define OMPTEL_MPI_TRACING_H

#include "../memory/plugin.h"
#include "../tool/tool.h"
#include "functions.h"

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

// NULL while calls are only to be passed on.
extern const struct plugin_host *host;

// Whether the program can offload. Only then do the addresses of messages tell anything.
extern bool program_offloads;

// A record was lost, so the sidecar's counts are off for good. The libraries share it.
extern EXPORTED _Atomic bool has_gap __asm__("omptel_internal_mpi_has_gap");

// Where the thread is: one of these two, or else in a Fortran binding that has not reached C yet,
// and then the return address of that call. All of omptel's MPI libraries share the first one's.
enum { FRAME_PROGRAM, FRAME_MPI };
extern EXPORTED THREAD_LOCAL word omptel_internal_mpi_frame;

// A record whose payload is filled in where it lies, which saves a copy in every call.
union draft {
  struct record record;
  struct {
    char header[offsetof(struct record, payload)];
    union {
      struct mpi_world world;
      struct mpi_end end;
      struct mpi_polls polls;
    };
  };
};

// Sets host if this library is to trace. It comes before MPI is initialized.
void tracing_start(void);

// Tells the sidecar why, and from then on only passes calls on.
void tracing_stand_aside(enum mpi_sight sight);

void tracing_put_text(uint8_t kind, int32_t code, const void *text, size_t length);

static inline bool tracing_is_paused(void) {
  return atomic_load_explicit(host->paused, memory_order_relaxed);
}

static inline bool tracing_put(union draft *draft, enum margin margin, const void *text,
                               size_t length) {
  draft->record.flags |= atomic_load_explicit(&has_gap, memory_order_relaxed) ? FLAG_MPI_GAP : 0;
  bool written = host->put(&draft->record, margin, text, length);
  if (!written) {
    has_gap = true;
  }
  return written;
}

static inline uint64_t identity_of(uint8_t kind, uint8_t flags, int32_t code) {
  return loop_identity(&(struct record){.kind = kind, .flags = flags, .code = code});
}

bool tracing_put_in_full(uint64_t identity, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                         uint64_t e, uint64_t f, enum margin margin);

// Writes a record that may be part of a loop. Its payload comes as words, in the order of its
// struct: a record that is put together in memory and then copied stalls the processor.
static inline bool tracing_put_words(uint64_t identity, uint64_t a, uint64_t b, uint64_t c,
                                     uint64_t d, uint64_t e, uint64_t f, enum margin margin) {
  return LIKELY(!atomic_load_explicit(&has_gap, memory_order_relaxed) &&
                host->repeat(identity, a, b, c, d, e, f)) ||
         tracing_put_in_full(identity, a, b, c, d, e, f, margin);
}

// Returns the frame to go back to.
static inline word frame_enter(word frame) {
  word outer = omptel_internal_mpi_frame;
  omptel_internal_mpi_frame = frame;
  return outer;
}

static inline void frame_leave(word outer) { omptel_internal_mpi_frame = outer; }

// The program's own call, given a wrapper's return address.
static inline const void *frame_site(word outer, const void *caller) {
  return outer > FRAME_MPI ? (const void *)outer : caller;
}

#endif

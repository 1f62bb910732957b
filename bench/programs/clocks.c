// The least that any tool which times MPI calls must do: read the clock that omptel reads, twice.
#include <mpi.h>
#include <stdint.h>
#include <time.h>

static volatile uint64_t spent;

static inline uint64_t ticks(void) {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
#endif
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  uint64_t start = ticks();
  int result = PMPI_Send(data, count, type, to, tag, comm);
  spent += ticks() - start;
  return result;
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status *status) {
  uint64_t start = ticks();
  int result = PMPI_Recv(data, count, type, from, tag, comm, status);
  spent += ticks() - start;
  return result;
}

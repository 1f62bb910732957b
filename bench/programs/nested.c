// Runs tiny regions, or as nested_mpi.c makes cheap MPI calls, from under so many functions.
// Prints the thread's CPU seconds in the loop.
//
//     nested ROUNDS DEPTH
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static volatile int returns;

__attribute__((noinline)) static void descend(int depth) {
  if (depth > 1) {
    descend(depth - 1);
  } else {
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_SELF);
#else
    static double a[16];
#pragma omp target map(tofrom : a)
    a[0] += 1;
#endif
  }
  returns++;
}

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    return 2;
  }
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
#endif
  int depth = atoi(argv[2]);
  double start = cpu_seconds();
  for (long i = atol(argv[1]); i > 0; i--) {
    descend(depth);
  }
  printf("%.9f\n", cpu_seconds() - start);
#ifdef WITH_MPI
  MPI_Finalize();
#endif
}

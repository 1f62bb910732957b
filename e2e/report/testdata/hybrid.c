// Sleeps where a solver would work, and prints what it has measured itself: the time between two
// kernels, the time in a parallel region, and its threads' wait. Rank 1 stalls in step 7.
#include <mpi.h>
#include <omp.h>
#include <omptel.h>
#include <stdio.h>
#include <unistd.h>

enum { STEPS = 20, LAUNCHES = 400, CELLS = 2048 };

static double u[CELLS], between, parallel, waited;

static void offload(int stall) {
  omptel_span_begin("offload");
  for (int i = 0; i < LAUNCHES; i++) {
#pragma omp target
    u[0]++;
  }
  double start = omp_get_wtime();
  usleep(40000);
  between += omp_get_wtime() - start;
#pragma omp target
  usleep(stall ? 2000000 : 10000);
#pragma omp target update from(u)
  omptel_span_end();
}

static void host_loop(void) {
  double start = omp_get_wtime();
  double done[2];
#pragma omp parallel num_threads(2)
  {
    usleep(omp_get_thread_num() ? 70000 : 10000);
    done[omp_get_thread_num()] = omp_get_wtime();
  }
  double end = omp_get_wtime();
  parallel += end - start;
  waited += 2 * end - done[0] - done[1];
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  omptel_span_begin("solve");
#pragma omp target data map(u)
  for (int step = 1; step <= STEPS; step++) {
    MPI_Barrier(MPI_COMM_WORLD);
    offload(argc > 1 && rank == 1 && step == 7);
    host_loop();
  }
  omptel_span_end();
  printf("%d %f %f %f\n", rank, between, parallel, waited);
  MPI_Finalize();
  return 0;
}

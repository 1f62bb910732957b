// Four ranks of which one dies or gets stuck in the third step, in the way that the first argument
// names. A second argument makes the run fold.
#include <mpi.h>
#include <omptel.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *fault;

static bool is(const char *name) { return strcmp(fault, name) == 0; }

static void kernel(int crash, int seconds) {
#pragma omp target // KERNEL
  crash ? raise(SIGSEGV) : sleep(seconds);
}

static void go_wrong(void) {
  int word;
  MPI_Request request;
  kernel(is("segv"), is("endless") ? 1000 : 0);
  if (is("abort")) {
    MPI_Abort(MPI_COMM_WORLD, 7); // ABORT
  } else if (is("kill")) {
    raise(SIGKILL);
  } else if (is("exit")) {
    exit(0);
  } else if (is("host")) {
    sleep(1000);
  } else if (is("slow")) {
    while (access("go on", F_OK) != 0) {
      usleep(10000);
    }
  } else if (is("deadlock")) {
    MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // WAIT
  }
}

static void meet(void) {
  if (is("deadlock")) {
    MPI_Barrier(MPI_COMM_WORLD); // BARRIER
    return;
  }
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; !done; usleep(1000)) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE); // POLL
  }
}

int main(int argc, char **argv) {
  int rank;
  fault = argv[1];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; argc > 2 && i < 12000; i++) {
    MPI_Barrier(MPI_COMM_SELF);
  }
  for (int step = 0; step < 4; step++) {
    kernel(0, 0);
    if (step == 2) {
      printf("rank %d is in step 2\n", rank);
      fflush(stdout);
    }
    if (step == 2 && rank == 2) {
      omptel_span_begin("solve");
      go_wrong();
      omptel_span_end();
    }
    meet();
  }
  MPI_Finalize();
}

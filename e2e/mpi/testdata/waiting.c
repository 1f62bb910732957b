// Four ranks that take steps of sleep, with the fault that the first argument names. Sleeping keeps
// the balance the same however many cores there are. A second argument makes the run fold. A rank
// says so if the machine has delayed it enough to upset that balance.
#include <mpi.h>
#include <omptel.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 16, WORK = 40000 };

static const char *fault;
static int rank;
static double delay; // in seconds

static bool is(const char *name) { return strcmp(fault, name) == 0; }

static void nap(int microseconds) {
  double due = MPI_Wtime() + microseconds * 1e-6;
  usleep(microseconds);
  delay += MPI_Wtime() - due;
}

static void kernel(int microseconds) {
  double due = MPI_Wtime() + microseconds * 1e-6;
#pragma omp target // KERNEL
  usleep(microseconds);
  delay += MPI_Wtime() - due;
}

static int work(int step) {
  bool slow = (is("kernel") || is("polling")) && rank == 2 || is("rotating") && rank == step % 4 ||
              is("minority") && rank != 1;
  return is("few") && rank == 2 && step % 8 == 5 ? 6 * WORK
         : slow                                  ? WORK * 3 / 2
         : is("minority")                        ? WORK / 2
                                                 : WORK;
}

static void meet(void) {
  if (is("polling") || is("even polling")) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
      usleep(100);
    }
  } else {
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// Every rank has the same work, but rank 0 may do it before it sends what rank 1 needs for its own.
static void relay(void) {
  char data[1000] = {0};
  if (rank == 0) {
    nap(is("late") ? WORK : 0);
    MPI_Send(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD); // SEND
  } else if (rank == 1) {
    MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  nap(is("late") && rank == 0 ? 0 : WORK);
}

int main(int argc, char **argv) {
  fault = argv[1];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  kernel(0);
  // A late send shows only in steps that are kept. For all else, none need be.
  for (int i = 0; argc > 2 && !is("late") && i < 10000; i++) {
    MPI_Barrier(MPI_COMM_SELF);
  }
  delay = 0;
  for (int step = 0; step < STEPS; step++) {
    omptel_step();
    if (is("late") || is("early")) {
      relay();
    } else {
      kernel(work(step));
    }
    nap(is("host") && rank == 3 ? WORK / 2 : 0);
    double start = MPI_Wtime();
    for (int i = 0; argc > 2 && i < (is("late") ? 800 : 20); i++) {
      MPI_Barrier(MPI_COMM_SELF);
    }
    delay += MPI_Wtime() - start;
    meet();
  }
  if (delay > 0.04 * STEPS * WORK * 1e-6) {
    printf("delayed by %.3f s\n", delay);
  }
  MPI_Finalize();
}

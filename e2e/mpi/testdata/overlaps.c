// Two ranks whose calls overlap or nest, in the way that the first argument names. Rank 1 is slow.
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 4, NAP_US = 50000, SENDS = 4 };

static int rank;

static void *await_farewell(void *unused) {
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return unused;
}

static void work_beside_a_listener(void) {
  pthread_t listener;
  pthread_create(&listener, NULL, await_farewell, NULL);
  for (int round = 0; round < ROUNDS; round++) {
    usleep((1 + rank) * NAP_US);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
  pthread_join(listener, NULL);
}

static int meet_at_deletion(MPI_Comm comm, int key, void *value, void *state) {
  usleep(rank * NAP_US);
  return MPI_Barrier(MPI_COMM_WORLD);
}

static void meet_inside_finalize(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_at_deletion, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void start_many_sends(int rounds) {
  char data[2 * SENDS] = {0};
  MPI_Request requests[2 * SENDS];
  for (int i = 0; i < SENDS; i++) {
    MPI_Recv_init(&data[i], 1, MPI_CHAR, 0, i, MPI_COMM_SELF, &requests[i]);
    MPI_Send_init(&data[SENDS + i], 1, MPI_CHAR, 0, i, MPI_COMM_SELF, &requests[SENDS + i]);
  }
  for (int round = 0; round < rounds; round++) {
    MPI_Startall(2 * SENDS, requests);
    MPI_Waitall(2 * SENDS, requests, MPI_STATUSES_IGNORE);
  }
}

static void pause_one_rank(void) {
  for (int round = 0; round < 3 * ROUNDS; round++) {
    MPI_Pcontrol(rank == 1 || round / ROUNDS != 1);
    MPI_Barrier(MPI_COMM_WORLD); // STEP
  }
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "listener") == 0) {
    work_beside_a_listener();
  } else if (strcmp(argv[1], "nested") == 0) {
    meet_inside_finalize();
  } else if (strcmp(argv[1], "startall") == 0) {
    start_many_sends(5000);
  } else {
    pause_one_rank();
  }
  return MPI_Finalize();
}

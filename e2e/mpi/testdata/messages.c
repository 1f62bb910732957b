// Scenarios for four ranks, each in an application span of its name and on its own communicator.
// No two messages of a scenario from one rank have the same size, so the size tells the tests
// which send a receive really got.
#include <mpi.h>
#include <omptel.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS = 4, ROOM = 4096, MANY = 100 };

static int rank, left, right;
static MPI_Comm comm;
static char out[ROOM], in[MANY][ROOM];

#define CHECK(condition)                                                                           \
  if (!(condition)) {                                                                              \
    fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                        \
    MPI_Abort(MPI_COMM_WORLD, 3);                                                                  \
  }

static void send_bytes(int size, int dest, int tag) {
  MPI_Send(out, size, MPI_CHAR, dest, tag, comm);
}

static void receive(int source, int tag) {
  MPI_Recv(in[0], ROOM, MPI_CHAR, source, tag, comm, MPI_STATUS_IGNORE);
}

static MPI_Request post(int slot, int source, int tag) {
  MPI_Request request;
  MPI_Irecv(in[slot], ROOM, MPI_CHAR, source, tag, comm, &request);
  return request;
}

static void send_right(int count, int tag) {
  for (int size = 1; size <= count; size++) {
    send_bytes(size, right, tag);
  }
}

static void repeated_tags(void) {
  for (int size = 1; size <= 6; size++) {
    send_bytes(size, right, size % 2);
  }
  for (int i = 0; i < 6; i++) {
    receive(left, i < 3);
  }
}

static void wildcards(void) {
  for (int i = 0; i < 3 && rank != 0; i++) {
    send_bytes(10 * rank + i, 0, i % 2);
  }
  for (int i = 0; i < 9 && rank == 0; i++) {
    MPI_Status status;
    int size;
    MPI_Recv(in[0], ROOM, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
    MPI_Get_count(&status, MPI_CHAR, &size);
    CHECK(size / 10 == status.MPI_SOURCE && size % 2 == status.MPI_TAG);
  }
}

static void waitall(void) {
  MPI_Request requests[2 * MANY + 1] = {MPI_REQUEST_NULL};
  for (int i = 0; i < MANY; i++) { // the array's order is the reverse of the posting's
    requests[MANY - i] = post(i, i % 3 ? left : MPI_ANY_SOURCE, 7);
    MPI_Isend(out, i + 1, MPI_CHAR, right, 7, comm, &requests[MANY + 1 + i]);
  }
  MPI_Waitall(2 * MANY + 1, requests, MPI_STATUSES_IGNORE);
}

static void reversed_waits(void) {
  MPI_Request requests[3] = {post(0, left, 0)};
  requests[1] = post(1, left, 0);
  requests[2] = post(2, left, 0);
  send_right(4, 0);
  receive(left, 0);
  for (int i = 2; i >= 0; i--) {
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
}

// Which message the second receive got depends on the wildcard before it, which is still open.
static void overtaken_wildcard(void) {
  MPI_Request wildcard = post(1, MPI_ANY_SOURCE, 0);
  send_right(3, 0);
  receive(left, 0);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  receive(left, 0);
}

static void families(void) {
  MPI_Request requests[6];
  MPI_Status statuses[2];
  int flag, index, done, indices[2];
  for (int i = 0; i < 6; i++) {
    requests[i] = post(i, left, 0);
  }
  for (int i = 0; i < 1000; i++) { // nothing was sent yet
    MPI_Test(requests, &flag, statuses);
    MPI_Testany(2, requests, &index, &flag, statuses);
    MPI_Testall(2, requests, &flag, statuses);
    MPI_Testsome(2, requests, &done, indices, statuses);
  }
  MPI_Barrier(comm);
  send_right(6, 0);
  do {
    MPI_Test(&requests[5], &flag, MPI_STATUS_IGNORE);
  } while (!flag && sched_yield() == 0);
  do {
    MPI_Testany(2, &requests[4], &index, &flag, MPI_STATUS_IGNORE);
  } while (!flag && sched_yield() == 0);
  do {
    MPI_Testall(2, &requests[3], &flag, statuses);
  } while (!flag && sched_yield() == 0);
  do {
    MPI_Testsome(2, &requests[2], &done, indices, MPI_STATUSES_IGNORE);
  } while (done == 0 && sched_yield() == 0);
  MPI_Waitany(2, &requests[1], &index, MPI_STATUS_IGNORE);
  MPI_Waitsome(2, requests, &done, indices, statuses);
  CHECK(index == 0 && done == 1 && indices[0] == 0 && statuses[0].MPI_SOURCE == left);
  MPI_Testall(6, requests, &flag, MPI_STATUSES_IGNORE); // all are null by now
}

static void persistent(void) {
  MPI_Request requests[4];
  int flag;
  for (int i = 0; i < 2; i++) {
    MPI_Recv_init(in[i], ROOM, MPI_CHAR, left, i, comm, &requests[i]);
    MPI_Send_init(out, 1 + i, MPI_CHAR, right, i, comm, &requests[2 + i]);
  }
  for (int round = 0; round < 3; round++) {
    MPI_Startall(4, requests);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Test(requests, &flag, MPI_STATUS_IGNORE); // it is inactive
  MPI_Start(&requests[0]);
  MPI_Start(&requests[2]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 4; i++) {
    MPI_Request_free(&requests[i]);
  }
}

static void cancelled(void) {
  MPI_Request request = post(0, left, 0);
  MPI_Request later = post(1, left, 0);
  MPI_Status status;
  int flag;
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &flag);
  CHECK(flag);
  request = post(0, MPI_ANY_SOURCE, 0);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);

  request = post(0, left, 0);
  send_right(3, 0);
  receive(left, 0);
  MPI_Cancel(&request); // too late
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Wait(&later, MPI_STATUS_IGNORE);
}

static void freed_requests(void) {
  MPI_Request request = post(1, left, 0);
  MPI_Request_free(&request); // it still takes the first message
  MPI_Isend(out, 1, MPI_CHAR, right, 0, comm, &request);
  MPI_Request_free(&request);
  send_bytes(2, right, 0);
  receive(left, 0);
}

static void sendrecv(void) {
  int up = rank == 0 ? MPI_PROC_NULL : rank - 1;
  int down = rank == RANKS - 1 ? MPI_PROC_NULL : rank + 1;
  MPI_Sendrecv(out, 1 + rank, MPI_CHAR, down, 0, in[0], ROOM, MPI_CHAR, up, 0, comm,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(in[0], 9, MPI_CHAR, right, 0, left, 0, comm, MPI_STATUS_IGNORE);
}

static void no_process(void) {
  MPI_Request request = post(0, MPI_PROC_NULL, 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  send_bytes(1, MPI_PROC_NULL, 0);
  receive(MPI_PROC_NULL, 0);
}

static void modes_and_probes(void) {
  static char buffer[ROOM];
  MPI_Message first, second;
  MPI_Request requests[2];
  void *detached;
  int flag;
  MPI_Buffer_attach(buffer, ROOM);
  MPI_Bsend(out, 1, MPI_CHAR, right, 0, comm);
  MPI_Issend(out, 2, MPI_CHAR, right, 0, comm, &requests[0]);
  send_bytes(3, right, 0);
  MPI_Probe(left, 0, comm, MPI_STATUS_IGNORE);
  MPI_Mprobe(MPI_ANY_SOURCE, 0, comm, &first, MPI_STATUS_IGNORE);
  do {
    MPI_Improbe(left, MPI_ANY_TAG, comm, &flag, &second, MPI_STATUS_IGNORE);
  } while (!flag && sched_yield() == 0);
  receive(left, 0);
  MPI_Imrecv(in[1], ROOM, MPI_CHAR, &second, &requests[1]);
  MPI_Mrecv(in[0], ROOM, MPI_CHAR, &first, MPI_STATUS_IGNORE);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Buffer_detach(&detached, &flag);
}

// All carry the same tag between the same ranks, and are received in the reverse order.
static void communicators(void) {
  enum { COMMS = 6 };
  MPI_Comm comms[COMMS], lower;
  MPI_Group all, pair;
  MPI_Request request;
  MPI_Comm_split(comm, rank < 1 ? 0 : MPI_UNDEFINED, 0, &lower); // the others get none
  MPI_Comm_split(comm, rank % 2, -rank, &comms[0]);
  MPI_Comm_dup(comms[0], &comms[1]);
  MPI_Comm_free(&comms[1]);
  MPI_Comm_idup(comms[0], &comms[1], &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_split(comm, rank % 2, -rank, &comms[2]);
  MPI_Cart_create(comms[0], 1, (int[]){2}, (int[]){1}, 0, &comms[3]);
  MPI_Comm_group(comm, &all);
  MPI_Group_incl(all, 2, (int[]){rank % 2, rank % 2 + 2}, &pair);
  MPI_Comm_create(comm, pair, &comms[4]);
  MPI_Comm_create_group(comm, pair, 0, &comms[5]);
  int own[COMMS];
  for (int i = 0; i < COMMS; i++) {
    MPI_Comm_rank(comms[i], &own[i]);
    MPI_Send(out, 1 + i, MPI_CHAR, 1 - own[i], 0, comms[i]);
  }
  for (int i = COMMS - 1; i >= 0; i--) {
    MPI_Recv(in[0], ROOM, MPI_CHAR, 1 - own[i], 0, comms[i], MPI_STATUS_IGNORE);
    MPI_Comm_free(&comms[i]);
  }
}

static void swap_byte(int peer, MPI_Comm on) {
  MPI_Send(out, 1, MPI_CHAR, peer, 0, on);
  MPI_Recv(in[0], ROOM, MPI_CHAR, peer, 0, on, MPI_STATUS_IGNORE);
}

static void intercommunicator(void) {
  MPI_Comm half, between, copy, pair, merged;
  MPI_Comm_split(comm, rank % 2, 0, &half);
  MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, 0, &between);
  MPI_Comm_dup(between, &copy);
  MPI_Comm_split(between, rank / 2, 0, &pair);
  MPI_Intercomm_merge(between, rank % 2, &merged);
  swap_byte(rank / 2, between);
  swap_byte(rank / 2, copy);
  swap_byte(0, pair);
  swap_byte((rank / 2) + (rank % 2 ? 0 : 2), merged);
  MPI_Bcast(in[0], 5, MPI_CHAR, rank == 0 ? MPI_ROOT : rank == 2 ? MPI_PROC_NULL : 0, between);
}

static void *exchange_on_thread(void *number) {
  int thread = *(int *)number;
  omptel_span_begin(thread < 2 ? "threads" : "threads on one tag");
  for (int i = 1; i <= 10; i++) {
    MPI_Request request = post(thread, left, thread < 2 ? thread : 2);
    send_bytes(20 * thread + i, right, thread < 2 ? thread : 2);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  omptel_span_end();
  return NULL;
}

static void start_threads(void) {
  pthread_t threads[4];
  int numbers[] = {0, 1, 2, 3};
  for (int i = 0; i < 4; i++) {
    pthread_create(&threads[i], NULL, exchange_on_thread, &numbers[i]);
  }
  for (int i = 0; i < 4; i++) {
    pthread_join(threads[i], NULL);
  }
}

static void errors(void) {
  int class;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Error_class(MPI_Send(out, 1, MPI_CHAR, 99, 0, comm), &class);
  CHECK(class == MPI_ERR_RANK);
  MPI_Error_class(MPI_Send(out, 1, MPI_DATATYPE_NULL, right, 1, comm), &class);
  CHECK(class == MPI_ERR_TYPE);
  send_right(3, 0);
  receive(left, 0);
  MPI_Error_class(MPI_Recv(in[0], 1, MPI_CHAR, left, 0, comm, MPI_STATUS_IGNORE), &class);
  CHECK(class == MPI_ERR_TRUNCATE);
  receive(left, 0);
}

static void collectives(void) {
  int mine[2 * RANKS] = {rank, rank}, all[2 * RANKS] = {0};
  MPI_Request request;
  MPI_Bcast(all, 3, MPI_INT, 2, comm);
  MPI_Gather(rank == 1 ? MPI_IN_PLACE : mine, 2, rank == 1 ? MPI_DATATYPE_NULL : MPI_INT, all, 2,
             rank == 1 ? MPI_INT : MPI_DATATYPE_NULL, 1, comm);
  MPI_Alltoall(mine, 2, MPI_INT, all, 2, MPI_INT, comm);
  int ones[] = {1, 1, 1, 1}, places[] = {0, 1, 2, 3};
  MPI_Alltoallv(mine, ones, places, MPI_INT, all, ones, places, MPI_INT, comm);
  MPI_Iallreduce(MPI_IN_PLACE, mine, 1, MPI_INT, MPI_SUM, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(mine[0] == 6);
}

// Only MPI 4 has these, and the plain calls must count on from them.
static void large_counts(void) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#if MPI_VERSION < 4
#define MPI_Send_c MPI_Send
#define MPI_Recv_c MPI_Recv
#endif
  MPI_Send_c(out, 1, MPI_CHAR, right, 0, comm);
  MPI_Recv_c(in[0], ROOM, MPI_CHAR, left, 0, comm, MPI_STATUS_IGNORE);
  omptel_span_begin("isendrecv");
  MPI_Request request;
  MPI_Isendrecv(out, 3, MPI_CHAR, right, 0, in[0], ROOM, MPI_CHAR, left, 0, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  omptel_span_end();
#else
  send_bytes(1, right, 0);
  receive(left, 0);
#endif
  send_bytes(2, right, 0);
  receive(left, 0);
}

static void run(const char *name, void (*scenario)(void)) {
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  omptel_span_begin(name);
  scenario();
  omptel_span_end();
  MPI_Comm_free(&comm);
}
#define RUN(scenario) run(#scenario, scenario)

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  CHECK(provided == MPI_THREAD_MULTIPLE);
  left = (rank + RANKS - 1) % RANKS;
  right = (rank + 1) % RANKS;
  RUN(repeated_tags);
  RUN(wildcards);
  RUN(waitall);
  RUN(reversed_waits);
  RUN(overtaken_wildcard);
  RUN(families);
  RUN(persistent);
  RUN(cancelled);
  RUN(freed_requests);
  RUN(sendrecv);
  RUN(no_process);
  RUN(modes_and_probes);
  RUN(communicators);
  RUN(intercommunicator);
  RUN(start_threads);
  RUN(errors);
  RUN(collectives);
  RUN(large_counts);
  return MPI_Finalize();
}

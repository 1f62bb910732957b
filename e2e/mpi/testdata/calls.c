// Scenarios for three ranks, each in an application span of its name.
#include <mpi.h>
#include <omptel.h>
#include <pthread.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL

enum { RANKS = 3 };

static int rank, left, right, out[64], in[64];
static int rising[] = {1, 2, 3, 4}, offsets[] = {0, 8, 16, 24}, byte_offsets[] = {0, 64, 128, 192};

static void wait_for(MPI_Request request) { MPI_Wait(&request, MPI_STATUS_IGNORE); }

static void in_place(void) {
  int pairwise[RANKS]; // both ends of a pair must agree
  MPI_Datatype types[RANKS];
  for (int peer = 0; peer < RANKS; peer++) {
    pairwise[peer] = 1 + rank + peer;
    types[peer] = (rank + peer) % 2 ? MPI_DOUBLE : MPI_CHAR;
  }
  void *at_root = rank == 1 ? MPI_IN_PLACE : out;
  int own = rank == 1 ? 0 : rising[rank];
  MPI_Datatype own_type = rank == 1 ? NO_TYPE : MPI_INT;
  MPI_Request request;
  MPI_Allgatherv(MPI_IN_PLACE, 0, NO_TYPE, in, rising, offsets, MPI_INT, WORLD);
  MPI_Iallgatherv(MPI_IN_PLACE, 0, NO_TYPE, in, rising, offsets, MPI_INT, WORLD, &request);
  wait_for(request);
  MPI_Gatherv(at_root, own, own_type, in, rising, offsets, MPI_INT, 1, WORLD);
  MPI_Scatterv(in, rising, offsets, MPI_INT, at_root, own, own_type, 1, WORLD);
  MPI_Alltoall(MPI_IN_PLACE, 0, NO_TYPE, in, 2, MPI_INT, WORLD);
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, pairwise, offsets, MPI_INT, WORLD);
  MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in, pairwise, byte_offsets, types, WORLD);
  MPI_Ialltoallw(out, pairwise, byte_offsets, types, in, pairwise, byte_offsets, types, WORLD,
                 &request);
  wait_for(request);
}

static void neighbors(void) {
  MPI_Comm line, star;
  MPI_Request request;
  MPI_Cart_create(WORLD, 1, (int[]){RANKS}, (int[]){0}, 0, &line);
  MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, line);
  MPI_Ineighbor_alltoallv(out, rising, offsets, MPI_INT, in, (int[]){2, 1}, offsets, MPI_INT, line,
                          &request);
  wait_for(request);

  // Rank 0 sends a char to rank 1 and two doubles to rank 2.
  MPI_Datatype types[] = {MPI_CHAR, MPI_DOUBLE};
  MPI_Aint addresses[] = {0, 64};
  int from = rank == 0 ? 0 : rank - 1;
  MPI_Dist_graph_create_adjacent(WORLD, rank != 0, (int[]){0}, rising, rank == 0 ? 2 : 0, rising,
                                 rising, MPI_INFO_NULL, 0, &star);
  MPI_Neighbor_alltoallw(out, rising, addresses, types, in, &rising[from], addresses, &types[from],
                         star);
}

static void one_sided(void) {
  MPI_Comm reversed;
  MPI_Win window;
  MPI_Request request;
  int *base;
  int target = RANKS - 1 - right; // the right neighbor's rank there
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, reversed, &base, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 2, MPI_INT, target, 0, 2, MPI_INT, window);
  MPI_Accumulate(out, 3, MPI_INT, target, 8, 3, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
  MPI_Rget(in, 4, MPI_INT, target, 0, 4, MPI_INT, window, &request);
  wait_for(request);
  MPI_Fetch_and_op(out, &in[8], MPI_INT, target, 16, MPI_SUM, window);
  MPI_Win_unlock(target, window);
  MPI_Win_free(&window);
}

static void files(void) {
  MPI_File file;
  MPI_Request request;
  MPI_File_open(WORLD, "calls.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, 20 * rank, out, 5, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iwrite_at_all(file, 20 * rank, out, 2, MPI_INT, &request);
  wait_for(request);
  MPI_File_sync(file);
  MPI_Barrier(WORLD);
  MPI_File_read_at(file, 48, in, 10, MPI_INT, MPI_STATUS_IGNORE); // past the end
  MPI_File_close(&file);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void persistent_collective(void) {
  MPI_Request request;
  MPI_Bcast_init(out, 7, MPI_INT, 2, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  wait_for(request);
  MPI_Request_free(&request);
}

// A plain message with the same tag passes between the partitioned ones.
static void partitioned(void) {
  MPI_Request requests[2];
  MPI_Precv_init(in, 2, 3, MPI_INT, left, 5, WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Psend_init(out, 2, 3, MPI_INT, right, 5, WORLD, MPI_INFO_NULL, &requests[1]);
  for (int round = 0; round < 2; round++) {
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv_replace(out, 1, MPI_INT, right, 5, left, 5, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}
#endif

#if MPI_VERSION >= 4
static void large_counts(void) {
  MPI_Allgatherv_c(MPI_IN_PLACE, 0, NO_TYPE, in, (MPI_Count[]){1, 2, 3}, (MPI_Aint[]){0, 8, 16},
                   MPI_INT, WORLD);
  MPI_Allreduce_c(out, in, 5, MPI_INT, MPI_SUM, WORLD);
}
#endif

static void probe_in_vain(int times) {
  int flag;
  for (int i = 0; i < times; i++) {
    MPI_Iprobe(MPI_ANY_SOURCE, 99, WORLD, &flag, MPI_STATUS_IGNORE);
  }
}

static void two_kinds_of_poll(void) {
  MPI_Request request;
  MPI_Message message;
  int flag;
  MPI_Irecv(in, 1, MPI_INT, rank, 6, WORLD, &request);
  for (int i = 0; i < 1234; i++) {
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    MPI_Improbe(MPI_ANY_SOURCE, 99, WORLD, &flag, &message, MPI_STATUS_IGNORE);
  }
  MPI_Send(out, 1, MPI_INT, rank, 6, WORLD);
  wait_for(request);
}

static void first_run(void) { probe_in_vain(1001); }
static void second_run(void) { probe_in_vain(502); }

static void work_between_polls(void) {
  for (int i = 0; i < 20; i++) {
    probe_in_vain(1);
    usleep(10000);
  }
}

static void *poll_and_end(void *unused) {
  omptel_span_begin("thread_that_ends");
  probe_in_vain(777);
  omptel_span_end();
  return unused;
}

static void start_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, poll_and_end, NULL);
  pthread_join(thread, NULL);
}

static void pass_right(int count) {
  MPI_Request request;
  MPI_Isend(out, count, MPI_INT, right, 0, WORLD, &request);
  MPI_Recv(in, 64, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
  wait_for(request);
}

// Only rank 0 pauses, so its neighbors count messages that it does not show.
static void pause_one_rank(void) {
  MPI_Comm made_in_pause;
  MPI_Request posted_in_pause;
  pass_right(1);
  MPI_Pcontrol(rank != 0);
  MPI_Comm_dup(WORLD, &made_in_pause);
  pass_right(2);
  probe_in_vain(10);
  MPI_Barrier(WORLD);
  MPI_Irecv(in, 64, MPI_INT, left, 0, made_in_pause, &posted_in_pause);
  MPI_Pcontrol(1);
  MPI_Send(out, 3, MPI_INT, right, 0, made_in_pause);
  wait_for(posted_in_pause);
  pass_right(4);
}

static void run(const char *name, void (*scenario)(void)) {
  omptel_span_begin(name);
  scenario();
  omptel_span_end();
}
#define RUN(scenario) run(#scenario, scenario)

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(WORLD, &rank);
  left = (rank + RANKS - 1) % RANKS;
  right = (rank + 1) % RANKS;
  RUN(in_place);
  RUN(neighbors);
  RUN(one_sided);
  RUN(files);
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  RUN(persistent_collective);
  RUN(partitioned);
#endif
#if MPI_VERSION >= 4
  RUN(large_counts);
#endif
  RUN(two_kinds_of_poll);
  RUN(first_run);
  RUN(second_run);
  RUN(work_between_polls);
  RUN(start_thread);
  RUN(pause_one_rank);
  return MPI_Finalize();
}

// The program's MPI library. We do not link it: every child of a traced program inherits the
// preload, and most use no MPI, or even another one.
#ifndef OMPTEL_MPI_LIBRARY_H
#define OMPTEL_MPI_LIBRARY_H

#include "records.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

// What we ask the library. None of it communicates.
#define QUERIES(QUERY)                                                                             \
  QUERY(Cart_shift);                                                                               \
  QUERY(Cartdim_get);                                                                              \
  QUERY(Comm_group);                                                                               \
  QUERY(Comm_rank);                                                                                \
  QUERY(Comm_remote_group);                                                                        \
  QUERY(Comm_remote_size);                                                                         \
  QUERY(Comm_size);                                                                                \
  QUERY(Comm_test_inter);                                                                          \
  QUERY(Dist_graph_neighbors_count);                                                               \
  QUERY(Error_string);                                                                             \
  QUERY(Get_elements_x);                                                                           \
  QUERY(Graph_neighbors_count);                                                                    \
  QUERY(Group_free);                                                                               \
  QUERY(Group_translate_ranks);                                                                    \
  QUERY(Info_delete);                                                                              \
  QUERY(Info_dup);                                                                                 \
  QUERY(Info_free);                                                                                \
  QUERY(Info_get);                                                                                 \
  QUERY(Initialized);                                                                              \
  QUERY(Query_thread);                                                                             \
  QUERY(Test_cancelled);                                                                           \
  QUERY(Topo_test);                                                                                \
  QUERY(Type_get_envelope);                                                                        \
  QUERY(Type_get_extent_x);                                                                        \
  QUERY(Type_get_true_extent_x);                                                                   \
  QUERY(Type_size_x)

struct library {
#define QUERY_MEMBER(name) __typeof__(PMPI_##name) *name // NOLINT(bugprone-macro-parentheses)
  QUERIES(QUERY_MEMBER);
  // In Open MPI these are addresses in the library.
  MPI_Comm world, self, no_comm;
  MPI_Request no_request;
  MPI_Info no_info;
  MPI_Datatype byte;
};

extern struct library library;

// Who traces the MPI that is loaded.
enum tracer {
  TRACER_US,
  TRACER_OTHER, // another of omptel's libraries, or nobody: there is no real MPI, or it has a rival
  TRACER_NONE,
};

// Fills in library if the answer is TRACER_US.
enum tracer library_open(void);

// Whether an MPI was initialized and then used past the wrappers. Only one library says so.
enum mpi_sight library_sight_at_exit(void);

#endif

#include "bytes.h"

#include "library.h"

// The side of a call that describes its data. Each of count and type is one value or an array.
struct data {
  word count, counts, type, types;
  bool large;
};

static int64_t count_of(const struct data *data, int part) {
  if (data->counts == 0) {
    return data->large ? (MPI_Count)data->count : (int)data->count;
  }
  return data->large ? ((const MPI_Count *)data->counts)[part] : ((const int *)data->counts)[part];
}

static int64_t size_of(MPI_Datatype type, int64_t count) {
  MPI_Count size = 0;
  if (count > 0) { // else the type need not be valid
    library.Type_size_x(type, &size);
  }
  return count * size;
}

static int64_t sum_parts(const struct data *data, int first, int end) {
  if (data->counts == 0) {
    return size_of((MPI_Datatype)data->type, count_of(data, 0) * (end - first));
  }
  int64_t bytes = 0;
  int64_t count = 0;
  for (int part = first; part < end; part++) {
    if (data->types != 0) {
      bytes += size_of(((const MPI_Datatype *)data->types)[part], count_of(data, part));
    } else {
      count += count_of(data, part);
    }
  }
  return bytes + size_of((MPI_Datatype)data->type, count);
}

static int64_t sum_grid_neighbors(const struct data *data, MPI_Comm comm) {
  int dimensions = 0;
  int64_t bytes = 0;
  library.Cartdim_get(comm, &dimensions);
  for (int dimension = 0; dimension < dimensions; dimension++) {
    int neighbors[2];
    library.Cart_shift(comm, dimension, 1, &neighbors[0], &neighbors[1]);
    for (int part = 2 * dimension; part < 2 * dimension + 2; part++) {
      bytes += neighbors[part % 2] != MPI_PROC_NULL ? sum_parts(data, part, part + 1) : 0;
    }
  }
  return bytes;
}

static int own_rank(MPI_Comm comm) {
  int rank = 0;
  library.Comm_rank(comm, &rank);
  return rank;
}

static int64_t sum_neighbors(const struct data *data, MPI_Comm comm) {
  int topology = MPI_UNDEFINED;
  int neighbors = 0;
  int unused;
  library.Topo_test(comm, &topology);
  if (topology == MPI_CART) {
    return sum_grid_neighbors(data, comm);
  }
  if (topology == MPI_GRAPH) {
    library.Graph_neighbors_count(comm, own_rank(comm), &neighbors);
  } else if (topology == MPI_DIST_GRAPH) {
    library.Dist_graph_neighbors_count(comm, &unused, &neighbors, &unused);
  }
  return sum_parts(data, 0, neighbors);
}

static int64_t sum_ranks(const struct data *data, MPI_Comm comm, enum parts parts) {
  int remote = 0;
  int size = 0;
  if (parts == PARTS_PEERS) {
    library.Comm_test_inter(comm, &remote);
  }
  (remote ? library.Comm_remote_size : library.Comm_size)(comm, &size);
  return sum_parts(data, 0, size);
}

uint64_t bytes_address(word address, word count, word type) {
  int64_t size = size_of((MPI_Datatype)type, (int)count > 0);
  if (size == 0) {
    return 0;
  }
  MPI_Count start = 0;
  MPI_Count stride = 0;
  MPI_Count extent = 0;
  library.Type_get_extent_x((MPI_Datatype)type, &start, &stride);
  library.Type_get_true_extent_x((MPI_Datatype)type, &start, &extent);
  return extent == size && (stride == size || (int)count == 1) ? address + (word)start : 0;
}

__attribute__((noinline)) static int64_t sum_bytes(const struct function *function,
                                                   const struct arguments *a) {
  struct data data = {a->count, a->counts, a->type, a->types, function->form == FORM_LARGE};
  if ((void *)a->buffer == MPI_IN_PLACE) {
    data = (struct data){a->in_place_count, a->in_place_counts, a->in_place_type, a->in_place_types,
                         data.large};
  }
  MPI_Comm comm = (MPI_Comm)a->comm;
  switch (function->parts) {
  case PARTS_OWN:
    return size_of((MPI_Datatype)data.type, count_of(&data, data.counts != 0 ? own_rank(comm) : 0));
  case PARTS_GROUP:
  case PARTS_PEERS:
    return sum_ranks(&data, comm, function->parts);
  case PARTS_NEIGHBORS:
    return sum_neighbors(&data, comm);
  case PARTS_PARTITIONS:
    return size_of((MPI_Datatype)data.type, (int)a->total * (MPI_Count)data.count);
  case PARTS_READ: {
    MPI_Count bytes = -1;
    library.Get_elements_x((const MPI_Status *)a->status, library.byte, &bytes);
    return bytes;
  }
  default:
    return size_of((MPI_Datatype)data.type, 1);
  }
}

// MPI_PROC_NULL has no data. Nor has the MPI_ROOT of a gather or a scatter, whose other arguments
// need not be valid.
static bool has_own_data(const struct arguments *a) {
  return (int)a->dest >= 0 || ((int)a->dest == MPI_ROOT && a->in_place_type == 0);
}

int64_t bytes_of(const struct function *function, const struct arguments *a) {
  if (function->parts == PARTS_NONE || !has_own_data(a)) {
    return -1;
  }
  if (LIKELY(function->parts == PARTS_OWN && (a->buffer | a->counts | a->in_place_type) == 0)) {
    return size_of((MPI_Datatype)a->type,
                   function->form == FORM_LARGE ? (MPI_Count)a->count : (int)a->count);
  }
  return sum_bytes(function, a);
}

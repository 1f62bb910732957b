#include "library.h"

#include "exports.h"
#include "wrappers.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct library library;

// Whether any of omptel's libraries has seen MPI start. They all share the first one's.
EXPORTED _Atomic bool omptel_internal_mpi_seen;

struct search {
  const char *name;
  bool before_us; // skip the modules up to ours
  bool in_omptel; // look in omptel's libraries too
  void *address;
  struct module module;
};

static bool search_module(const struct module *module, void *state) {
  struct search *search = state;
  if (search->before_us) {
    search->before_us = !module_holds(module, &library);
  } else if (search->in_omptel || !is_omptel(module)) {
    search->address = module_address(module, search->name);
    search->module = *module;
  }
  return search->address != NULL;
}

static struct search find(const char *name) {
  struct search search = {.name = name};
  modules_visit(search_module, &search);
  return search;
}

// Out of line, or a caller's frame would hold one search for each of its calls.
__attribute__((noinline)) static void *find_address(const char *name) { return find(name).address; }

static int missing(void) { return MPI_ERR_OTHER; }

void *library_find_next(const char *name) {
  struct search search = {.name = name, .before_us = true, .in_omptel = true};
  modules_visit(search_module, &search);
  if (search.address == NULL) {
    return (void *)missing;
  }
  int saved_errno = errno;
  (void)dlopen(search.module.path, RTLD_LAZY | RTLD_NOLOAD); // the address must stay good
  errno = saved_errno;
  return search.address;
}

#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)find_address(#global))

static bool has_our_abi(const struct module *mpi) {
  return module_symbol(mpi, "ompi_mpi_comm_world") != NULL;
}
#else
static bool file_name_has(const struct module *module, const char *part) {
  char *path = realpath(module->path, NULL);
  bool found = path != NULL && strstr(basename(path), part) != NULL;
  free(path);
  return found;
}

#ifdef MPI_ABI_VERSION
// The standard names the library. Its drafts, with other constants, were version 0.
static bool has_our_abi(const struct module *mpi) { return file_name_has(mpi, "libmpi_abi.so.1"); }
#else
// Version 12 is the ABI that MPICH, Intel MPI, MVAPICH and Cray MPICH agreed on.
static bool has_our_abi(const struct module *mpi) {
  return find("ompi_mpi_comm_world").address == NULL && file_name_has(mpi, ".so.12");
}
#endif
#endif

// Whether this library can trace the MPI that is loaded.
EXPORTED bool fits(void) __asm__(EXPORTS_MARK);
bool fits(void) {
  struct search mpi = find("PMPI_Type_size_x"); // which no tool has cause to define
  bool complete = mpi.address != NULL && has_our_abi(&mpi.module);
#define FIND_QUERY(name) complete = complete && (library.name = find_address("PMPI_" #name)) != NULL
  QUERIES(FIND_QUERY);
  return complete;
}

static bool choose_tracer(const struct module *module, void *tracer) {
  __typeof__(fits) *its_fits = module_address(module, EXPORTS_MARK);
  if (its_fits == NULL || !its_fits()) {
    return false;
  }
  *(enum tracer *)tracer = module_holds(module, &library) ? TRACER_US : TRACER_OTHER;
  return true;
}

enum tracer library_open(void) {
  if (omptel_internal_mpi_rivals) {
    return TRACER_OTHER;
  }
  bool first = !atomic_exchange(&omptel_internal_mpi_seen, true);
  enum tracer tracer = first && find("PMPI_Init").address != NULL ? TRACER_NONE : TRACER_OTHER;
  modules_visit(choose_tracer, &tracer);
  if (tracer == TRACER_US) {
    library.world = MPI_COMM_WORLD;
    library.self = MPI_COMM_SELF;
    library.no_comm = MPI_COMM_NULL;
    library.no_request = MPI_REQUEST_NULL;
    library.no_info = MPI_INFO_NULL;
    library.byte = MPI_BYTE;
  }
  return tracer;
}

static bool is_initialized(const struct module *module, void *initialized) {
  __typeof__(PMPI_Initialized) *ask = module_address(module, "PMPI_Initialized");
  return ask != NULL && ask(initialized) == MPI_SUCCESS && *(int *)initialized;
}

enum mpi_sight library_sight_at_exit(void) {
  bool unseen = !atomic_exchange(&omptel_internal_mpi_seen, true);
  bool rivals = atomic_exchange(&omptel_internal_mpi_rivals, false);
  int initialized = 0;
  if (unseen || rivals) {
    modules_visit(is_initialized, &initialized);
  }
  return !initialized ? SIGHT_ALL : rivals ? SIGHT_RIVALS : SIGHT_BYPASSED;
}

#ifndef OMPTEL_MPI_EXPORTS_H
#define OMPTEL_MPI_EXPORTS_H

#include "../tool/tool.h"
#include "module.h"

// Every MPI library of omptel defines this function, by which they know one another.
#define EXPORTS_MARK "omptel_internal_mpi_fits"

// Whether the wrappers were hidden for good, because the program has opened two libraries that
// define the same MPI function. All of omptel's libraries share the first one's.
extern EXPORTED _Atomic bool omptel_internal_mpi_rivals;

static inline bool is_omptel(const struct module *module) {
  return module_symbol(module, EXPORTS_MARK) != NULL;
}

#endif

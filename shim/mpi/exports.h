#ifndef OMPTEL_MPI_EXPORTS_H
#define OMPTEL_MPI_EXPORTS_H

#include "module.h"

// Every MPI library of omptel defines this function, by which they know one another.
#define EXPORTS_MARK "omptel_internal_mpi_fits"

static inline bool is_omptel(const struct module *module) {
  return module_symbol(module, EXPORTS_MARK) != NULL;
}

#endif

// What libomptel.so and libomptel-preload.so both do. Neither can count on the other being loaded.
#ifndef OMPTEL_STARTUP_SHARED_H
#define OMPTEL_STARTUP_SHARED_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

// llvm::sys::DynamicLibrary::getPermanentLibrary(const char *, std::string *), which returns a
// handle. libomptarget opens "libomp.so" with it to reach the tool, and reports nothing if that
// fails.
#define LLVM_OPEN                                                                                  \
  "_ZN4llvm3sys14DynamicLibrary19getPermanentLibraryEPKcPNSt7__cxx1112basic_stringIcSt11char_"     \
  "traitsIcESaIcEEE"
typedef void *llvm_open(const char *name, void *error);

// libomptel-preload.so defines this, and sets it once it has been asked for "libomp.so". A library
// that is opened with RTLD_DEEPBIND passes it by.
extern __attribute__((weak, visibility("default"))) _Atomic bool omptel_internal_runtime_sought;

// Replaces the name "libomp.so" by the path of the loaded module around the address.
static inline const char *loaded_runtime_for(const char *name, const void *in_runtime) {
  Dl_info runtime;
  return name != NULL && strcmp(name, "libomp.so") == 0 && dladdr(in_runtime, &runtime) != 0
             ? runtime.dli_fname
             : name;
}

enum mpi_state { MPI_STATE_UNKNOWN, MPI_STATE_UNUSED, MPI_STATE_STARTED };

// MPI_Initialized may be called at any time, also after MPI_Finalize. An MPI that was opened with
// local symbols stays unknown: a dlopen during exit could run its constructors again.
static inline enum mpi_state mpi_state_at_exit(void) {
  int (*initialized)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "PMPI_Initialized");
  int started = 0;
  if (initialized == NULL || initialized(&started) != 0) {
    return MPI_STATE_UNKNOWN;
  }
  return started ? MPI_STATE_STARTED : MPI_STATE_UNUSED;
}

#endif

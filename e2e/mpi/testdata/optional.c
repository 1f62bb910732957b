// Code that uses MPI only if it is there, and prints which names it finds. With MODULE it is a
// library that looks from its constructor. Otherwise it is a program, which then opens its
// argument.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) extern void MPI_Init(void), PMPI_Send(void), MPI_Send_c(void),
    mpi_init_(void);

static void (*volatile kept)(void) = PMPI_Send;

static void look(void) {
  dlerror();
  // Some callers ask only dlerror, and Python's ctypes crashes if it has no text for a NULL.
  int found = dlsym(RTLD_DEFAULT, "MPI_Finalize") != NULL || dlerror() == NULL;
  printf("%s%s%s%s%s\n", MPI_Init ? "parallel: MPI_Init" : "serial", kept ? " PMPI_Send" : "",
         MPI_Send_c ? " MPI_Send_c" : "", mpi_init_ ? " mpi_init_" : "", found ? " dlsym" : "");
}

#ifdef MODULE
__attribute__((constructor)) static void look_at_load(void) { look(); }
#else
int main(int argc, char **argv) {
  look();
  return argc > 1 && dlopen(argv[1], RTLD_LAZY) == NULL;
}
#endif

// nested.c with MPI calls in place of regions.
#define WITH_MPI
#include "nested.c"

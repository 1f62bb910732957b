// With BINDING, a library that stands in for Intel MPI's `use mpi_f08`. Otherwise its caller.
#include <mpi.h>
#include <stddef.h>

void mpi_init_f08_(void);
void mpi_send_c_f08ts_(void);

#ifdef BINDING
void mpi_init_f08_(void) { PMPI_Init(NULL, NULL); }
void mpi_send_c_f08ts_(void) { PMPI_Send_c("", 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD); }
#else
int main(void) {
  mpi_init_f08_();
  mpi_send_c_f08ts_();
  return MPI_Finalize();
}
#endif

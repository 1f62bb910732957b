// Burns CPU time in an inlined host function, in a thread of its own, in a parallel region and in a
// kernel. It fails if a signal cuts its sleep short.
#include "burn.h"

#include <pthread.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void relax(void) {
  BURN(2.0); // RELAX
}

static void *write_output(void *unused) {
  BURN(0.6);
  return unused;
}

static void assemble(void) { BURN(0.3); }

#pragma omp declare target
static void in_kernel(void) { BURN(0.2); }
#pragma omp end declare target

int main(void) {
#pragma omp target // FIRST
  {
  }
  relax();
#pragma omp target
  in_kernel();
#pragma omp parallel num_threads(1)
  assemble();
  pthread_t writer;
  pthread_create(&writer, NULL, write_output, NULL);
  pthread_join(writer, NULL);
  return usleep(50000);
}

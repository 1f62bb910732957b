// A loop with something of every kind in it, on two threads. Each pass of main is a step.
#include <omptel.h>
#include <pthread.h>

enum { PASSES = 8000, CELLS = 256 };

static void *beside(void *unused) {
  int own[2] = {0};
  for (int pass = 0; pass < PASSES; pass++) {
#pragma omp target map(to : own) device(1)
    own[0]++;
  }
  return unused;
}

int main(void) {
  static double field[CELLS];
  static double scratch[CELLS];
  pthread_t thread;
#pragma omp target enter data map(alloc : field)
  pthread_create(&thread, NULL, beside, NULL);
  for (int pass = 0; pass < PASSES; pass++) {
    omptel_step();
    omptel_span_begin("sweep");
    omptel_set_double("residual", 1.0 / (pass + 1));
#pragma omp target update to(field)
#pragma omp target map(scratch)
    scratch[0] += field[0];
    omptel_span_end();
#pragma omp parallel num_threads(1)
    field[0] += 1;
  }
  pthread_join(thread, NULL);
#pragma omp target exit data map(delete : field)
  return 0;
}

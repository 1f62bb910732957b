// Prints how long it slept while nothing else ran. It also sleeps beside a deferred kernel, and
// beside another thread's kernel.
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
#pragma omp target nowait
  usleep(900000);
  usleep(300000);
#pragma omp taskwait
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp target
    usleep(900000);
  } else {
    for (int i = 0; i < 3; i++) {
      usleep(100000);
#pragma omp target
      ;
    }
  }
#pragma omp target
  ;
  double start = omp_get_wtime();
  usleep(500000);
  double slept = omp_get_wtime() - start;
#pragma omp target
  ;
  printf("%f\n", slept);
}

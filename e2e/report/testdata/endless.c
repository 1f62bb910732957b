// Launches more kernels than are sent whole, until it is killed.
#include <unistd.h>

int main(void) {
  alarm(300);
  for (;;) {
    for (int i = 0; i < 500; i++) {
#pragma omp target
      ;
    }
    usleep(50000);
#pragma omp target
    ;
  }
}

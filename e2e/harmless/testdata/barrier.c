// Two threads take turns at a variable. With any argument they leave out the barrier, and race.
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
  long turns = 0;
#pragma omp parallel num_threads(2)
  for (int turn = 0; turn < 4; turn++) {
    if (turn % 2 == omp_get_thread_num()) {
      turns++;
    }
    if (argc == 1) {
#pragma omp barrier
    }
  }
  printf("%ld turns\n", turns);
}

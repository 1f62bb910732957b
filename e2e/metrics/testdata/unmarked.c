// unmarked STEPS MICROSECONDS: a time loop that does not call omptel_step. In the second half, each
// step maps another cell, so those passes cannot be added up.
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  long steps = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
  long pause = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  static int cells[1 << 16];
  for (long step = 0; step < steps; step++) {
    int *cell = cells + (step < steps / 2 ? 0 : step % (1 << 16));
#pragma omp target map(tofrom : cell[0 : 1])
    cell[0]++;
    if (pause > 0) {
      usleep(pause);
    }
  }
  return cells[0] == 0;
}

// unmarked STEPS MICROSECONDS: a time loop that does not call omptel_step.
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  long steps = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
  long pause = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  int sum = 0;
  for (long step = 0; step < steps; step++) {
#pragma omp target map(tofrom : sum)
    sum++;
    if (pause > 0) {
      usleep(pause);
    }
  }
  return sum != steps;
}

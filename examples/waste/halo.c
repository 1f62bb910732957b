// Heats one end of a rod. Two of its copies are wasteful in ways that only `omptel run --content`
// can see.
#include <stdio.h>

enum { CELLS = 1000000, HEATED = 30000, STEPS = 200 };
static double u[CELLS], rate[CELLS];

int main(void) {
  double energy = 0;
  for (int i = 0; i < CELLS; i++) {
    u[i] = 20;
    rate[i] = 0.01 / (1 + i % 3);
  }

#pragma omp target data map(to : u[0 : CELLS], rate[0 : CELLS])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target
    for (int i = 0; i < HEATED; i++) {
      u[i] += rate[i] * (100 - u[i]);
    }
#pragma omp target update from(u[0 : CELLS])
    energy += u[step] + u[CELLS - 1 - step];
#pragma omp target update to(rate[0 : CELLS])
  }

  printf("the ends held %.3f\n", energy);
  return 0;
}

// Steps that try to get more than their share of spans. It prints how many regions it ran.
//
//     trouble even|uneven|flush STEPS
#include <omp.h>
#include <omptel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  long steps = argc > 2 ? atol(argv[2]) : 0;
  long regions = 0;
  int cells[4] = {0};
  for (long step = 1; step <= steps; step++) {
    omptel_step();
    int work = strcmp(argv[1], "uneven") == 0 && step % 64 == 0 ? 300 : 1;
    for (int i = 0; i < work; i++, regions++) {
#pragma omp target map(cells)
      cells[0]++;
    }
    if (strcmp(argv[1], "flush") == 0) {
      omp_control_tool(omp_control_tool_flush, 0, NULL);
    }
  }
  printf("%ld\n", regions);
  return cells[0] != regions;
}

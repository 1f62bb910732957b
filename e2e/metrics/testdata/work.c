// work ROUNDS END: each step copies 800 bytes to the device and back, and one kernel is slow.
// END is "exit", "crash", or a file to wait for after the rounds.
#include <omptel.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc != 3) {
    return 2;
  }
  long rounds = strtol(argv[1], NULL, 10);
  double grid[100] = {0};
  static char table[4096];
#pragma omp target enter data map(alloc : table)
  for (long round = 0; round < rounds; round++) {
    omptel_step();
    int slow = round == rounds - 10;
#pragma omp target map(tofrom : grid)
    {
      grid[0]++;
      if (slow) {
        usleep(400000);
      }
    }
  }
  puts("done");
  (void)fflush(stdout);
  if (strcmp(argv[2], "crash") == 0) {
    (void)raise(SIGKILL);
  }
  while (strcmp(argv[2], "exit") != 0 && access(argv[2], F_OK) != 0) {
    usleep(10000);
  }
  return 0;
}

// Forks as a pool of workers does. Each worker runs its number of regions inside a span, and ends
// in its own way. The last child records nothing.
#include <omptel.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void work(int regions) {
  int cells[4] = {0};
  for (int i = 0; i < regions; i++) {
#pragma omp target map(cells)
    cells[0]++;
  }
}

int main(void) {
  omptel_span_begin("pool");
  work(1);
  for (int worker = 2; worker <= 5; worker++) {
    if (fork() != 0) {
      continue;
    }
    if (worker == 5) {
      exit(0);
    }
    omptel_span_begin("task");
    work(worker);
    omptel_span_end();
    if (worker == 2) {
      _exit(0);
    } else if (worker == 3) {
      raise(SIGTERM);
    }
    exit(0);
  }
  while (wait(NULL) > 0) {
  }
  omptel_span_end();
  return 0;
}

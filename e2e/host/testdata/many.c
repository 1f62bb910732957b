// many N [die]: runs N small regions, or dies in one more.
#include <signal.h>
#include <stdlib.h>

static volatile int sink;

int main(int argc, char **argv) {
  for (int i = 0; i < atoi(argv[1]) + argc - 2; i++) {
#pragma omp parallel num_threads(2)
    sink = i == atoi(argv[1]) ? raise(SIGKILL) : 0;
  }
}

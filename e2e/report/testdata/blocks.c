// Maps each of argv[1] blocks twelve times. With a second argument it then waits to be killed.
#include <stdlib.h>
#include <unistd.h>

enum { BLOCK = 1024 };

int main(int argc, char **argv) {
  long count = atol(argv[1]);
  char *blocks = calloc(count, BLOCK);
  for (long i = 0; i < 12 * count; i++) {
    char *block = blocks + i % count * BLOCK;
#pragma omp target map(to : block[0 : BLOCK])
    block[0]++;
  }
  if (argc > 2) {
    pause();
  }
  return 0;
}

// Two threads hand a byte back and forth for a while, and so leave their cores all the time. Then
// one of them computes.
#include "burn.h"

#include <pthread.h>
#include <unistd.h>

static int there[2];
static int back[2];

static void *echo(void *unused) {
  for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
  }
  return unused;
}

static void compute(void) { BURN(1.0); }

int main(void) {
#pragma omp target
  {
  }
  pthread_t other;
  if (pipe(there) != 0 || pipe(back) != 0 || pthread_create(&other, NULL, echo, NULL) != 0) {
    return 1;
  }
  char byte = 0;
  for (time_t end = time(NULL) + 2; time(NULL) < end;) {
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) {
      return 1;
    }
  }
  compute();
}

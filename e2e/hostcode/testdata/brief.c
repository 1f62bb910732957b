// Runs a kernel, a little host code and another kernel. It lives long enough for sampling to be
// tried.
#include "burn.h"

#include <unistd.h>

int main(void) {
#pragma omp target
  {
  }
  BURN(0.1);
  usleep(900000);
#pragma omp target
  {
  }
}

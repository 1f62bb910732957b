// Forty steps of five kernels.
#include <omptel.h>

int main(void) {
  int sum = 0;
  for (int step = 0; step < 40; step++) {
    omptel_step();
    for (int k = 0; k < 5; k++) {
#pragma omp target map(tofrom : sum)
      sum++;
    }
  }
  return sum != 200;
}

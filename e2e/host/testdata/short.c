// Many short regions in which one thread never waits, and then a long one at the same site in which
// it does. Prints the nanoseconds of that wait, less the time for which a thread had no core.
#include "queued.h"

#include <omp.h>
#include <stdio.h>
#include <unistd.h>

enum { SHORT_REGIONS = 12000, NAP_US = 100000 };

int main(void) {
  double arrived = 0;
  double queued = 0;
  for (int i = 0; i <= SHORT_REGIONS; i++) {
    queued = i < SHORT_REGIONS ? 0 : queued_nanoseconds();
#pragma omp parallel num_threads(i < SHORT_REGIONS ? 1 : 2)
    if (omp_get_thread_num() == 1) {
      usleep(NAP_US);
    } else {
      arrived = omp_get_wtime();
    }
  }
  double waited = (omp_get_wtime() - arrived) * 1e9;
  printf("%.0f\n", waited - (queued_nanoseconds() - queued));
}

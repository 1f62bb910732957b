// A time loop without MPI: alone STEPS MICROSECONDS [CALL]. It may call omptel_step in its last ten
// steps ("step"), or print the context of a span in every tenth step ("context") or in the last ten
// ("late-context").
#include <omptel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int main(int argc, char **argv) {
  int steps = atoi(argv[1]);
  long pause = atol(argv[2]) * 1000;
  const char *call = argc > 3 ? argv[3] : "";
  int sum = 0;
  omptel_span_begin("solve");
#pragma omp target data map(tofrom : sum)
  for (int step = 1; step <= steps; step++) {
    if (step > steps - 10 && strcmp(call, "step") == 0) {
      omptel_step();
    }
#pragma omp target update to(sum) // STEP
    omptel_span_begin("sweep");
    char context[56];
    int asks = strcmp(call, "context") == 0
                   ? step % 10 == 1
                   : strcmp(call, "late-context") == 0 && step > steps - 10;
    if (asks && omptel_get_traceparent(context)) {
      puts(context);
    }
#pragma omp target map(tofrom : sum)
    sum++;
    omptel_span_end();
    if (pause > 0) {
      nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
  }
  omptel_span_end();
  omptel_set_int("result", steps);
  return 0;
}

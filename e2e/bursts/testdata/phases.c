// Three passes, with steps of its own that a line in OMPTEL_STEP replaces.
#include <omptel.h>
#include <stdio.h>

int main(void) {
  int x = 0;
  char context[56] = "";
  omptel_span_begin("all");
  for (int pass = 0; pass < 3; pass++) {
    omptel_step();
#pragma omp target data map(x)
    {
      omptel_span_begin("solve");
#pragma omp target map(x)
      x++;
      omptel_step();
      omptel_get_traceparent(context);
      puts(context);
      omptel_span_end();
    }
  }
  omptel_span_end();
  return 0;
}

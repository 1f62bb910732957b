// One fault in each function. A comment that names an array is where a directive can go.
#include "arrays.h"

#include <signal.h>

static void add(double *sum, const double *term) {
#pragma omp target
  for (int i = 0; i < N; i++) {
    sum[i] += term[i];
  }
}

static void sent_in_every_step(double *sum, double *table) {
#pragma omp target data map(alloc : table[0 : N])
  {
    // table
    for (int step = 0; step < STEPS; step++) {
#pragma omp target update to(table[0 : N])
      add(sum, table);
    }
  }
}

static void sent_with_the_map_too(double *sum, double *twice) {
#pragma omp target data map(to : twice[0 : N])
  {
#pragma omp target update to(twice[0 : N])
    add(sum, twice);
  }
}

static void fetched_twice(double *sum, double *result) {
#pragma omp target data map(tofrom : result[0 : N])
  {
    add(result, sum);
#pragma omp target update from(result[0 : N])
  }
}

static void only_read(double *sum, double *weights) {
#pragma omp target data map(tofrom : weights[0 : N])
  add(sum, weights);
}

static void back_and_forth(double *sum, double *shuttle) {
  // shuttle
  {
#pragma omp target data map(tofrom : shuttle[0 : N])
    add(shuttle, sum);
#pragma omp target data map(tofrom : shuttle[0 : N])
    add(shuttle, shuttle);
  }
}

static void overwritten(double *sum, double *early) {
#pragma omp target data map(to : early[0 : N])
  {
    early[0] = -1;
#pragma omp target update to(early[0 : N])
    add(sum, early);
  }
}

static void never_used(double *spare) {
#pragma omp target enter data map(to : spare[0 : N])
#pragma omp target exit data map(delete : spare[0 : N])
}

static double staged(double *halo) {
  double read = 0;
#pragma omp target data map(to : halo[0 : N])
  for (int step = 1; step <= STEPS; step++) {
#pragma omp target
    for (int i = 0; i < PART; i++) {
      halo[i] += step, halo[N - 1 - i] -= step;
    }
#pragma omp target update from(halo[0 : N])
    read += total(halo);
  }
  return read;
}

static void constant_but_mapped_again(double *sum, double *fixed) {
  // fixed
  for (int step = 0; step < MANY_STEPS; step++) {
#pragma omp target data map(tofrom : fixed[0 : N])
    add(sum, fixed);
  }
}

static void changing_and_mapped_again(double *sum, double *moving) {
  // moving
  for (int step = 0; step < MANY_STEPS; step++) {
    for (int i = 0; i < N; i++) {
      moving[i] += 0.5;
    }
#pragma omp target data map(to : moving[0 : N])
    add(sum, moving);
  }
}

static double work(void) {
  double *sum = fresh(), *result = fresh(), *shuttle = fresh();
#pragma omp target data map(tofrom : sum[0 : N])
  {
    sent_in_every_step(sum, fresh());
    sent_with_the_map_too(sum, fresh());
    fetched_twice(sum, result);
    only_read(sum, fresh());
    back_and_forth(sum, shuttle);
    overwritten(sum, fresh());
    never_used(fresh());
    constant_but_mapped_again(sum, fresh());
    changing_and_mapped_again(sum, fresh());
  }
  return total(sum) + total(result) + total(shuttle) + staged(fresh());
}

int main(int argc, char **argv) {
  for (int i = 0; argc > 1 && i < 20000; i++) { // enough for the spans to be folded
#pragma omp target
    {
    }
  }
  run_on_each_device(work);
  return argc > 1 ? raise(SIGKILL) : 0;
}

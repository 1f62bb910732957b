// The faults of clauses.c, made with omp_target_alloc and omp_target_memcpy.
#include "arrays.h"

enum { BYTES = N * sizeof(double) };

static void add(double *sum, const double *term, int count) {
#pragma omp target is_device_ptr(sum, term)
  for (int i = 0; i < count; i++) {
    sum[i] += term[i];
  }
}

static double work(void) {
  int host = omp_get_initial_device(), device = omp_get_default_device();
  double *sum = fresh(), *table = fresh(), *early = fresh(), *weights = fresh(), read = 0;
  double *on_device = omp_target_alloc(BYTES, device);
  double *term = omp_target_alloc(BYTES, device);
  double *spare = NULL;
  spare = omp_target_alloc(BYTES, device);
  omp_target_free(spare, device);

  omp_target_memcpy(on_device, sum, BYTES, 0, 0, device, host);
  omp_target_memcpy(term, early, BYTES, 0, 0, device, host);
  omp_target_memcpy(term, weights, BYTES, 0, 0, device, host);
  add(on_device, term, N);
  omp_target_memcpy(weights, term, BYTES, 0, 0, host, device);
  omp_target_memcpy(term, table, BYTES, 0, 0, device, host);
  add(on_device, term, N);
  for (int step = 0; step < STEPS; step++) {
    omp_target_memcpy(term, table, BYTES, 0, 0, device, host);
    add(on_device, term, N);
  }
  omp_target_memcpy(sum, on_device, BYTES, 0, 0, host, device);
  for (int step = 0; step < STEPS; step++) {
    add(on_device, term, PART);
    omp_target_memcpy(sum, on_device, BYTES, 0, 0, host, device);
    read += total(sum);
  }
  omp_target_free(term, device);
  omp_target_free(on_device, device);
  return read + total(weights);
}

int main(void) { run_on_each_device(work); }

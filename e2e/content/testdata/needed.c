// Copies that look wasted, and whose removal would change the result.
#include "arrays.h"

#include <string.h>

static void bump(double *array, int start, int end) {
#pragma omp target
  for (int i = start; i < end; i++) {
    array[i] += 1;
  }
}

// The device is sent the same bytes in every step, to undo what the kernel did.
static double reset(double *counts) {
  double *initial = fresh();
#pragma omp target data map(from : counts[0 : N])
  for (int step = 0; step < STEPS; step++) {
    memcpy(counts, initial, N * sizeof *counts);
#pragma omp target update to(counts[0 : N])
    bump(counts, 0, N);
  }
  return total(counts);
}

// The copy back is a round trip, which undoes what the host did.
static double restored(double *saved, double *other) {
#pragma omp target data map(tofrom : saved[0 : N], other[0 : N])
  {
    bump(other, 0, N);
    memset(saved, 0, N * sizeof *saved);
  }
  return total(saved);
}

// The host plugin's device memory is the host's, so plain code can stand in for cuBLAS.
static double lent(double *matrix, double *vector) {
  double sum;
#pragma omp target data map(to : matrix[0 : N], vector[0 : N])
  {
#pragma omp target data use_device_ptr(matrix)
    sum = total(matrix);
    sum += total(omp_get_mapped_ptr(vector, omp_get_default_device()));
  }
  return sum;
}

// Each copy changes a small part, but never the same.
static double travelling(double *wave) {
  double read = 0;
#pragma omp target data map(to : wave[0 : N])
  for (int step = 0; step < N / PART / 2; step++) {
    bump(wave, step * PART, (step + 1) * PART);
#pragma omp target update from(wave[0 : N])
    read += total(wave);
  }
  return read;
}

static double unrecorded(double *quiet) {
#pragma omp target data map(to : quiet[0 : N])
  {
    omp_control_tool(omp_control_tool_pause, 0, NULL);
    bump(quiet, 0, N);
    omp_control_tool(omp_control_tool_start, 0, NULL);
  }
  return 0;
}

// No kernel runs on the first device, which passes the data on.
static double relayed(double *message) {
  int host = omp_get_initial_device();
  size_t bytes = N * sizeof *message;
  double *first = omp_target_alloc(bytes, 2), *second = omp_target_alloc(bytes, 3), sum = 0;
  omp_target_memcpy(first, message, bytes, 0, 0, 2, host);
  omp_target_memcpy(second, first, bytes, 0, 0, 3, 2);
  omp_target_free(first, 2);
#pragma omp target device(3) is_device_ptr(second) map(tofrom : sum)
  sum = second[1];
  omp_target_free(second, 3);
  return sum;
}

int main(void) {
  double sum = reset(fresh()) + restored(fresh(), fresh()) + lent(fresh(), fresh());
  sum += travelling(fresh()) + relayed(fresh());
  printf("%.17g\n", sum + unrecorded(fresh()));
}

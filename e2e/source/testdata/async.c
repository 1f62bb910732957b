// Each asynchronous routine, in a span of its name. The copies run on helper threads.
#include <omp.h>
#include <omptel.h>

int main(void) {
  static double grid[8][8];
  int host = omp_get_initial_device();
  double *device = omp_target_alloc(sizeof grid, 0);
  size_t volume[] = {3, 2}, offsets[] = {1, 1}, sizes[] = {8, 8};

  omptel_span_begin("memcpy");
  omp_target_memcpy_async(device, grid, sizeof grid, 0, 0, 0, host, 0, NULL);
  omptel_span_end();
#pragma omp taskwait
  omptel_span_begin("memcpy_rect");
  omp_target_memcpy_rect_async(grid, device, 8, 2, volume, offsets, offsets, sizes, sizes, host, 0,
                               0, NULL);
  omptel_span_end();
#pragma omp taskwait
  omptel_span_begin("memset");
  omp_target_memset_async(device, 0, 64, 0, 0, NULL);
  omptel_span_end();
#pragma omp taskwait
  omp_target_free(device, 0);
}

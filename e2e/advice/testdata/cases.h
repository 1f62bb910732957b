// What the collection's C programs share. Each is one function, which the first argument names.
// A file is built twice: as it is, and with -DMENDED, where every piece of advice has been
// followed.
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define OMP(...) PRAGMA(omp __VA_ARGS__)
#ifdef MENDED
#define BEFORE(...)
#define AFTER(...) OMP(__VA_ARGS__)
enum { mended = 1 };
#else
#define BEFORE(...) OMP(__VA_ARGS__)
#define AFTER(...)
enum { mended = 0 };
#endif

enum { N = 8192, PART = 512, STEPS = 20 };

// Every value that a kernel or the host reads goes into one of these, in order.
static unsigned long read_by_host;
#pragma omp declare target
unsigned long read_by_kernels;

static inline unsigned long mix(unsigned long sum, const double *values, int count) {
  for (int i = 0; i < count; i++) {
    sum = sum * 31 + (unsigned long)values[i];
  }
  return sum;
}

static inline void kernel_reads(const double *values, int count) {
  read_by_kernels = mix(read_by_kernels, values, count);
}

static inline void fill(double *values, int count, int seed) {
  for (int i = 0; i < count; i++) {
    values[i] = 100000.0 * seed + i;
  }
}

static inline void advance(double *values, int count) {
  for (int i = 0; i < count; i++) {
    values[i] += 1 + i % 3;
  }
}
#pragma omp end declare target

static inline void host_reads(const double *values, int count) {
  read_by_host = mix(read_by_host, values, count);
}

static inline double *fresh(int count) {
  static int arrays;
  double *values = malloc(count * sizeof *values); // never freed, so no address is used twice
  fill(values, count, 1000 + arrays++);
  return values;
}

int main(int argc, char **argv) {
  void (*program)(void) = argc == 2 ? (void (*)(void))dlsym(dlopen(NULL, RTLD_NOW), argv[1]) : NULL;
  if (program == NULL) {
    return 2;
  }
  program();
#pragma omp target update from(read_by_kernels)
  printf("%lu %lu\n", read_by_kernels, read_by_host);
}

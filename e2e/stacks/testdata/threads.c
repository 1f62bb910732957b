// A library that runs a parallel region while it loads.
static int threads;

__attribute__((constructor)) static void count_threads(void) {
#pragma omp parallel num_threads(2) reduction(+ : threads)
  threads++;
}

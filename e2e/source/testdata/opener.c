// Opens, calls and closes each library that it is given, and then dies.
#include <dlfcn.h>
#include <signal.h>

int main(int argc, char **argv) {
  double mine[16] = {0};
  for (int i = 1; i < argc; i++) {
    void *library = dlopen(argv[i], RTLD_LAZY | RTLD_LOCAL);
#ifdef _OPENMP
    // The runtime sees this call and reports nothing of it.
    extern int omp_get_initial_device(void);
#pragma omp target map(mine) device(omp_get_initial_device())
    mine[0] += 1;
#endif
    ((void (*)(int, double *))dlsym(library, "work"))(16, mine);
#ifndef KEEP_OPEN
    if (i + 1 < argc) {
      dlclose(library);
    }
#endif
  }
  raise(SIGKILL);
}

// Prints what a program can see of a tool that touched it. With OpenMP it runs a parallel region.
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));

static int count_lines(const char *path, const char *text) {
  FILE *file = fopen(path, "r");
  char line[4096];
  int count = 0;
  while (fgets(line, sizeof line, file) != NULL) {
    count += strstr(line, text) != NULL;
  }
  fclose(file);
  return count;
}

int main(void) {
#ifndef _OPENMP // whose runtimes leave these in any state
  printf("errno %d, dlerror %s\n", errno, dlerror() ? "set" : "clear");
#endif
  printf("MPI: weak %d, dlsym %d\n", MPI_Init != NULL, dlsym(RTLD_DEFAULT, "MPI_Init") != NULL);
  printf("next descriptor %d, children %d\n", dup(0), waitpid(-1, NULL, WNOHANG | __WALL) >= 0);
  int handlers = 0;
  for (int signal = 1; signal < SIGRTMIN; signal++) {
    struct sigaction action;
    handlers += sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_DFL;
  }
  printf("handlers %d, one thread %d\n", handlers,
         count_lines("/proc/self/status", "Threads:\t1\n"));
  int sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum++;
  // The rings are shared memory, and no sidecar starts without them.
  printf("sum %d, shared mappings %d\n", sum, count_lines("/proc/self/maps", " rw-s "));
  return 7;
}

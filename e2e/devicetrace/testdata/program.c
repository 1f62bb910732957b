// program nowait | plain | exit-handler | paused | patient | unloads | endless ROUNDS
//
// Prints a sum that every region has a part in, and exits with status 3. With unloads, the
// middle round also opens the offload library that LIBRARY names, calls it and closes it.
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 4, CELLS = 8 };

static long total;

static void add_one(void) {
  long value = total;
#pragma omp target map(tofrom : value)
  value++;
  total = value;
}

static void use_library(void) {
  void *library = dlopen(getenv("LIBRARY"), RTLD_NOW);
  ((void (*)(void))dlsym(library, "offload"))();
  usleep(10000); // the double's kernels may outlast their regions
  dlclose(library);
}

// The regions have no teams: libomp may abort if one is queued while the host plugin runs those.
static void queue_from_threads(int rounds) {
#pragma omp parallel num_threads(THREADS) reduction(+ : total)
  {
    int thread = omp_get_thread_num();
    long(*cells)[CELLS] = calloc(rounds, sizeof *cells);
    for (int round = 0; round < rounds; round++) {
      long *row = cells[round];
      int length = 1 + round % CELLS;
#pragma omp target device((thread + round) % omp_get_num_devices()) map(tofrom : row[0 : length])  \
    nowait
      row[0] = round;
    }
#pragma omp taskwait
    for (int round = 0; round < rounds; round++) {
      total += cells[round][0];
    }
    free(cells);
  }
  void *buffer = omp_target_alloc(sizeof total, 2);
  omp_target_memcpy(buffer, &total, sizeof total, 0, 0, 2, omp_get_initial_device());
  omp_target_free(buffer, 2);
}

int main(int argc, char **argv) {
  const char *mode = argc == 3 ? argv[1] : "";
  int rounds = argc == 3 ? atoi(argv[2]) : 0;
  if (strcmp(mode, "exit-handler") == 0) {
    atexit(add_one);
  }
  if (strcmp(mode, "nowait") == 0) {
    queue_from_threads(rounds);
  } else {
    for (int round = 0; round < rounds; round++) {
      add_one();
      if (strcmp(mode, "patient") == 0 && round == rounds * 4 / 5) {
        sleep(1);
      } else if (strcmp(mode, "unloads") == 0 && round == rounds / 2) {
        use_library();
      } else if (strcmp(mode, "paused") == 0) {
        omp_control_tool(round % 2 == 0 ? omp_control_tool_pause : omp_control_tool_start, 0, NULL);
      }
    }
  }
  printf("%ld\n", total);
  fflush(stdout);
  while (strcmp(mode, "endless") == 0) {
    pause();
  }
  return 3;
}

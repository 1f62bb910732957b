// What a program may do around its kernels. These run only beside the double.
#include <dlfcn.h>
#include <errno.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ITEMS = 800 };

static void kernel(double seconds) {
#pragma omp target
  for (double start = omp_get_wtime(); omp_get_wtime() - start < seconds;) {
  }
}

static void wait_for_input_to_end(void) {
  while (getchar() != EOF) {
  }
}

static int idle(void) {
  kernel(0);
  wait_for_input_to_end();
  return 0;
}

static int busy(void) {
  for (int i = 0; i < 3000; i++) {
    kernel(0.1);
  }
  return 0;
}

// With DOUBLE_KERNEL_MS above the pause, some kernel is always in flight.
static int overlapping(void) {
  for (int i = 0; i < 3000; i++) {
    kernel(0);
    usleep(100000);
  }
  return 0;
}

static int outlived(void) {
#pragma omp target nowait
  {
  }
#pragma omp taskwait
  char a[16] = "";
#pragma omp target enter data map(to : a)
#pragma omp target exit data map(from : a)
  wait_for_input_to_end();
  return 0;
}

struct item {
  char *text;
};
#pragma omp declare mapper(struct item i) map(i, i.text[0 : 8])

// One region with thousands of operations.
static int surplus(void) {
  static struct item items[ITEMS];
  for (int i = 0; i < ITEMS; i++) {
    items[i].text = calloc(1, 8);
  }
#pragma omp target map(tofrom : items[0 : ITEMS])
  items[0].text[0] = 1;
  return items[0].text[0] != 1;
}

static int peer(void) {
  void *from = omp_target_alloc(256, 1);
  void *to = omp_target_alloc(256, 2);
  int result = omp_target_memcpy(to, from, 256, 0, 0, 2, 1);
  omp_target_free(from, 1);
  omp_target_free(to, 2);
  return result;
}

static int forks(void) {
  kernel(0);
  if (fork() == 0) {
    kernel(0);
    exit(0);
  }
  int status;
  wait(&status);
  kernel(0);
  return status != 0;
}

// The signal kills the program if any thread has it unblocked.
static int blocks_signal(void) {
  kernel(0);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGUSR1);
  usleep(300000);
  errno = EDOM;
  kernel(0); // after the pause, this one flushes
  return errno != EDOM || sigwaitinfo(&set, NULL) != SIGUSR1;
}

static int exits_in_parallel(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    kernel(0);
    exit(0);
  }
  return 1;
}

static int lists_libraries(void) {
  kernel(0);
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) {
    fputs(strchr(line, '/') != NULL ? strrchr(line, '/') : "", stdout);
  }
  return 0;
}

// PROFILER names the library of profiler.c, which may be loaded already.
static int profiles_itself(void) {
  kernel(0);
  kernel(0);
  void *profiler = dlopen(getenv("PROFILER"), RTLD_NOW);
  ((void (*)(void))dlsym(profiler, "profiler_start"))();
  for (int i = 0; i < 3; i++) {
    kernel(0);
  }
  ((void (*)(void))dlsym(profiler, "profiler_stop"))();
  return 0;
}

// As a CUDA library in the program would.
static int clears_memory(void) {
  kernel(0);
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  return ((int (*)(void *, char, size_t))dlsym(driver, "cuMemsetD8_v2"))(NULL, 0, 5000);
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    int (*run)(void);
  } scenarios[] = {
      {"idle", idle},
      {"busy", busy},
      {"overlapping", overlapping},
      {"outlived", outlived},
      {"surplus", surplus},
      {"peer", peer},
      {"forks", forks},
      {"blocks-signal", blocks_signal},
      {"exits-in-parallel", exits_in_parallel},
      {"profiles-itself", profiles_itself},
      {"clears-memory", clears_memory},
      {"lists-libraries", lists_libraries},
  };
  for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
    if (strcmp(argv[1], scenarios[i].name) == 0) {
      return scenarios[i].run();
    }
  }
  return 2;
}

// Ways to spend CPU time. They are macros, so that the time belongs to the function that uses them.
#include <time.h>

static inline double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#define SPIN(turns)                                                                                \
  for (volatile int turn = 0; turn < (turns); turn = turn + 1)                                     \
  __asm__ volatile("")

#define BURN(seconds)                                                                              \
  for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)                               \
  SPIN(200000)

// A tool whose callbacks only read the clock that omptel reads.
#include <stdint.h>
#include <time.h>

#ifdef __x86_64__
static volatile uint64_t latest;
#define CALLBACK_BODY latest = __builtin_ia32_rdtsc();
#else
static struct timespec latest;
#define CALLBACK_BODY clock_gettime(CLOCK_MONOTONIC, &latest);
#endif

#include "floor.c"

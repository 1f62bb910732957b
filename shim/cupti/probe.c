// omptel-cupti-probe takes the steps that a traced program would, for `omptel doctor`, which cannot
// load a library itself. It prints one line, and its exit status is one of the outcomes.
#include "session.h"

#include <stdio.h>
#include <unistd.h>

enum outcome { PROBE_WORKS, PROBE_NO_GPU = 10, PROBE_TROUBLE };

static void lend_scratch(uint8_t **buffer, size_t *bytes, size_t *max_records) {
  static uint64_t scratch[1024];
  *buffer = (uint8_t *)scratch;
  *bytes = sizeof scratch;
  *max_records = 0;
}

static void take_nothing(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                         size_t valid_bytes) {
  (void)context, (void)stream, (void)buffer, (void)bytes, (void)valid_bytes;
}

static enum outcome probe(void) {
  void *driver = dlopen(NVIDIA_DRIVER, RTLD_LAZY);
  if (driver == NULL) {
    puts("there is no NVIDIA driver");
    return PROBE_NO_GPU;
  }
  int (*initialize)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
  int result = initialize != NULL ? initialize(0) : CUDA_ERROR_NOT_FOUND;
  int driver_version = running_driver_version(driver);
  if (driver_version == 0) {
    printf("the NVIDIA driver finds no GPU (cuInit returns %d)\n", result);
    return PROBE_NO_GPU;
  }
  char trouble[TROUBLE_BYTES];
  if (!session_find(driver_version, trouble) ||
      !session_begin(lend_scratch, take_nothing, trouble)) {
    puts(trouble);
    return PROBE_TROUBLE;
  }
  printf("%s (CUPTI version %u, driver for CUDA %d.%d)\n", cupti.path, cupti.version,
         driver_version / 1000, driver_version % 1000 / 10);
  return PROBE_WORKS;
}

int main(void) {
  enum outcome outcome = probe();
  (void)fflush(stdout);
  _exit((int)outcome); // the driver's teardown could only add ways to fail
}

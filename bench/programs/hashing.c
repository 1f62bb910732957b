// Hashes one buffer as the library does, testing its pages included, and with libxxhash's best
// code for this processor. Prints the CPU seconds of each for a gigabyte.
//
//     hashing BYTES
#include "../../shim/content/content_hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h> // redirects XXH3_64bits
#endif

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  size_t bytes = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
  char *buffer = malloc(bytes);
  memset(buffer, 1, bytes);
  double ours = 0, theirs = 0, gigabytes = 0;
  for (; gigabytes < 1; gigabytes += (double)bytes * 1e-9) {
    uint64_t blocks[MAX_BLOCKS];
    double start = seconds();
    if (content_hash(&(struct digest){.host = (uintptr_t)buffer, .bytes = bytes}, blocks) == 0) {
      abort();
    }
    double middle = seconds();
    buffer[0] = (char)XXH3_64bits(buffer, bytes);
    ours += middle - start;
    theirs += seconds() - middle;
  }
  printf("%.9f %.9f\n", ours / gigabytes, theirs / gigabytes);
  free(buffer);
  return 0;
}

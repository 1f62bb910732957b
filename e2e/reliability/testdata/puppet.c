// Obeys the lines on its standard input, and echoes each when it is done:
//   regions N   runs N regions
//   records N   overwrites the first ring's records with bytes from seed N, or zeros for 0
//   header N    does the same to the header of the shared memory
//   time N      adds 2 to the power of N to the time of the first ring's last record
//   complain 0  makes the sidecar write a line
//   forever N   runs regions N microseconds apart, and counts them in the file "finished"
#include "region.h"

#include <fcntl.h>
#include <omptel.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEADER_BYTES = 1 << 17, RING_BYTES = 1 << 22 };

static unsigned char *shared_memory(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512];
  unsigned char *memory = NULL;
  while (memory == NULL && fgets(line, sizeof line, maps) != NULL) {
    if (strstr(line, "memfd:omptel") != NULL) {
      memory = (unsigned char *)strtoull(line, NULL, 16);
    }
  }
  fclose(maps);
  return memory;
}

static void postdate_last_record(unsigned power) {
  uint64_t(*record)[8] = (void *)(shared_memory() + HEADER_BYTES);
  while (record[1][1] != 0) {
    record++;
  }
  // In a loop a record holds several times after its first two words, and its code says how many.
  uint64_t *time = record[0][0] != 0 ? &record[0][0] : &record[0][1 + (record[0][1] >> 32)];
  *time += 1ULL << power;
}

static void scribble(size_t offset, size_t bytes, unsigned seed) {
  unsigned char *memory = shared_memory();
  for (size_t i = 0; i < bytes; i++) {
    memory[offset + i] = seed == 0 ? 0 : (unsigned char)rand_r(&seed);
  }
}

static void run_forever(unsigned gap) {
  int file = open("finished", O_RDWR | O_CREAT, 0600);
  ftruncate(file, sizeof(uint64_t));
  volatile uint64_t *finished = mmap(NULL, sizeof *finished, PROT_WRITE, MAP_SHARED, file, 0);
  for (puts("running");; ++*finished) {
    if (gap > 0) {
      usleep(gap);
    }
    regions(1);
  }
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  char verb[16];
  unsigned number;
  while (scanf("%15s %u", verb, &number) == 2) {
    if (strcmp(verb, "regions") == 0) {
      regions(number);
    } else if (strcmp(verb, "records") == 0) {
      scribble(HEADER_BYTES, RING_BYTES, number);
    } else if (strcmp(verb, "header") == 0) {
      scribble(0, HEADER_BYTES, number);
    } else if (strcmp(verb, "time") == 0) {
      postdate_last_record(number);
    } else if (strcmp(verb, "complain") == 0) {
      omptel_set_parent("no traceparent");
    } else {
      run_forever(number);
    }
    printf("%s %u\n", verb, number);
  }
  return 7;
}

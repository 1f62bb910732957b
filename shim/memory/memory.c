#include "memory.h"

#include "ring.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ADDRESS_SPACE_SHARE = 32 }; // the program's limit is there for the program

static const size_t ring_bytes = RING_RECORDS * sizeof(struct record);

static unsigned rings_within(int resource, unsigned share) {
  struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
  getrlimit(resource, &limit);
  rlim_t bytes = limit.rlim_cur / share;
  rlim_t count = bytes > HEADER_BYTES ? (bytes - HEADER_BYTES) / ring_bytes : 0;
  return count < MAX_RINGS ? (unsigned)count : MAX_RINGS;
}

// The kernel keeps the TSC as its clock only while it is steady and equal on all cores.
static bool kernel_trusts_tsc(void) {
  char name[8] = "";
  int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  bool trusted = read(file, name, sizeof name - 1) > 0 && strcmp(name, "tsc\n") == 0;
  close(file);
  return trusted;
}

// The sidecar waits for a lock that only this mapping holds. So the lock frees on any death
// and on exec, no child inherits it, and closing every descriptor does not touch it.
static void *map_with_lock(int descriptor, size_t bytes) {
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  int reopened = open(path, O_RDWR | O_CLOEXEC);
  if (reopened < 0) {
    return MAP_FAILED;
  }
  void *start = MAP_FAILED;
  if (flock(reopened, LOCK_EX | LOCK_NB) == 0) {
    // A ring is opened when a thread takes it. Else mlockall would fill them all.
    start = mmap(NULL, bytes, PROT_NONE, MAP_SHARED | MAP_NORESERVE, reopened, 0);
  }
  if (start != MAP_FAILED && mprotect(start, HEADER_BYTES, PROT_READ | PROT_WRITE) != 0) {
    munmap(start, bytes);
    start = MAP_FAILED;
  }
  if (start != MAP_FAILED) {
    madvise(start, bytes, MADV_DONTFORK);
    madvise(start, bytes, MADV_DONTDUMP);
  }
  close(reopened);
  return start;
}

const char *memory_create(struct memory *memory) {
  unsigned by_file = rings_within(RLIMIT_FSIZE, 1); // growing past it would raise SIGXFSZ
  unsigned by_space = rings_within(RLIMIT_AS, ADDRESS_SPACE_SHARE);
  unsigned ring_count = by_file < by_space ? by_file : by_space;
  if (ring_count == 0) {
    return by_file == 0 ? "ulimit -f is too low for the shared memory"
                        : "ulimit -v is too low for the shared memory";
  }
  memory->bytes = HEADER_BYTES + ring_count * ring_bytes;
  memory->descriptor = memfd_create("omptel", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (memory->descriptor < 0) {
    return strerror(errno);
  }
  memory->header = MAP_FAILED;
  if (ftruncate(memory->descriptor, (off_t)memory->bytes) == 0) {
    fcntl(memory->descriptor, F_ADD_SEALS, F_SEAL_SHRINK);
    memory->header = map_with_lock(memory->descriptor, memory->bytes);
  }
  if (memory->header == MAP_FAILED) {
    const char *reason = strerror(errno);
    close(memory->descriptor);
    return reason;
  }
  struct header *header = memory->header;
  header->version = LAYOUT_VERSION;
  header->ring_count = ring_count;
  header->pid = getpid();
  header->uses_tsc = kernel_trusts_tsc();
  header->start_monotonic = clock_ticks(false);
  header->start_time = clock_ticks(header->uses_tsc);
  return NULL;
}

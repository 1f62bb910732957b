#include "devicetrace_pool.h"

#include "../memory/ring.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
  // Each thread keeps one for each device that it has used, even after it has ended.
  BUFFERS = 4096,
  RESERVE = 256, // for the requests that are under way when tracing is paused
  BUFFER_BYTES = 1 << 14,
  FEWEST_BYTES = 1 << 9, // four of AMD's records
  GROWTH = 2,
  FILL_MS = 250,
  ROTATION = 64,
};

// One more buffer follows the pool's own. Once they are all lent, every request gets that one.
static char *memory;
static _Atomic bool lent[BUFFERS];
static _Atomic int lent_count;

// A thread's last buffer for a device. Threads without a ring share an entry. It is not in
// thread-local storage, of which a library that is opened late gets little.
static struct pace {
  _Atomic uint32_t lent_ms;
  _Atomic uint32_t bytes;
} paces[MAX_RINGS][MAX_TRACED_DEVICES];

static void map_memory(void) {
  memory = mmap(NULL, (BUFFERS + 1UL) * BUFFER_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool pool_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, map_memory);
  return memory != MAP_FAILED;
}

// The runtime delivers a buffer only once it is full, and must not be asked for it sooner: its
// thread would then spin. So a thread that fills buffers slowly gets small ones.
static size_t next_size(int device) {
  struct pace *last = &paces[writer_current()->index][(unsigned)device % MAX_TRACED_DEVICES];
  uint32_t now = (uint32_t)(clock_ticks(false) / 1000000);
  uint32_t filled_in = now - last->lent_ms;
  uint32_t bytes = last->bytes;
  if (bytes == 0 || filled_in > FILL_MS) {
    bytes = FEWEST_BYTES;
  } else if (filled_in < FILL_MS / GROWTH && bytes < BUFFER_BYTES) {
    bytes *= GROWTH;
  }
  last->lent_ms = now;
  last->bytes = bytes;
  return bytes;
}

// The search starts at another buffer each time, so that one which the runtime returns twice is
// not lent again in between. It stays among the first, so that few pages are ever touched.
static size_t claim(void) {
  static _Atomic unsigned turn;
  unsigned first = turn++ % ROTATION;
  for (unsigned i = 0; i < BUFFERS; i++) {
    unsigned index = (first + i) % BUFFERS;
    if (!lent[index] && !atomic_exchange(&lent[index], true)) {
      lent_count++;
      return index;
    }
  }
  return BUFFERS;
}

void *pool_lend(int device, size_t *bytes) {
  size_t size = next_size(device);
  size = size > *bytes ? size : *bytes;
  *bytes = size < BUFFER_BYTES ? size : BUFFER_BYTES;
  return memory + claim() * BUFFER_BYTES;
}

static size_t index_of(const void *buffer) {
  return ((uintptr_t)buffer - (uintptr_t)memory) / BUFFER_BYTES;
}

bool pool_is_lent(const void *buffer) {
  return index_of(buffer) < BUFFERS && lent[index_of(buffer)];
}

void pool_take_back(const void *buffer) {
  if (index_of(buffer) < BUFFERS && atomic_exchange(&lent[index_of(buffer)], false)) {
    lent_count--;
  }
}

bool pool_is_low(void) { return lent_count >= BUFFERS - RESERVE; }

bool pool_has_recovered(void) { return lent_count <= BUFFERS - 2 * RESERVE; }

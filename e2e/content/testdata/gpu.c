// Plays a GPU's runtime to the real library: a copy from the device arrives after its callbacks,
// and a bad pointer is an error and no fault.
//
//     gpu delayed | legacy | bad | peer
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { TARGET = 8, DATA, TARGET_EMI = 33, DATA_EMI, EVENTS = 40, NEVER = 1, ALWAYS = 5 };
enum { BEGIN = 1, END, UPDATE = 4, ALLOC = 1, TO, FROM, HOST = 4 };
enum { PAGE = 4096, PAGES = 600, BYTES = PAGES * PAGE };

struct tool {
  int (*initialize)(void *(*lookup)(const char *), int initial_device, void *data);
};

static void (*callbacks[EVENTS])();
static int legacy;
static uint64_t region;

static int set_callback(int event, void (*function)()) {
  callbacks[event] = function;
  return legacy && event >= TARGET_EMI ? NEVER : ALWAYS;
}

static void *lookup(const char *name) {
  return strcmp(name, "ompt_set_callback") == 0 ? (void *)set_callback : NULL;
}

static void update(int endpoint) {
  legacy ? callbacks[TARGET](UPDATE, endpoint, 0, NULL, 1UL, NULL)
         : callbacks[TARGET_EMI](UPDATE, endpoint, 0, NULL, NULL, &region, NULL);
  region = endpoint == END ? 0 : region;
}

static void operate(int type, void *src, int src_device, void *dest, int dest_device,
                    size_t bytes) {
  uint64_t id = 0;
  errno = 0;
  for (int endpoint = BEGIN; endpoint <= END && !legacy; endpoint++) {
    callbacks[DATA_EMI](endpoint, NULL, &region, &id, type, src, src_device, dest, dest_device,
                        bytes, NULL);
  }
  if (legacy) {
    callbacks[DATA](1UL, 2UL, type, src, src_device, dest, dest_device, bytes, NULL);
  }
  if (errno != 0) {
    abort();
  }
}

static char *map(int protection) {
  return mmap(NULL, BYTES, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void both_ways(char *host, char *device, size_t bytes) {
  update(BEGIN);
  operate(TO, host, HOST, device, 0, bytes);
  operate(FROM, device, 0, host, HOST, bytes);
  update(END);
}

int main(int argc, char **argv) {
  legacy = argc > 1 && strcmp(argv[1], "legacy") == 0;
  void *library = dlopen(getenv("OMP_TOOL_LIBRARIES"), RTLD_LAZY);
  struct tool *(*start)(unsigned, const char *) = dlsym(library, "ompt_start_tool");
  start(201611, NULL)->initialize(lookup, 0, NULL);
  char *host = map(PROT_READ | PROT_WRITE), *device = map(PROT_NONE);

  if (strcmp(argv[1], "bad") == 0) {
    both_ways(NULL, device, PAGE);
    both_ways(device, device, BYTES);
    both_ways(host, device, SIZE_MAX);
    for (int page = 0; page < PAGES; page += page < 4 || page >= PAGES - 4 ? 1 : 37) {
      mprotect(host + page * PAGE, PAGE, PROT_NONE);
      both_ways(host + PAGE - 1, device, BYTES - 2 * PAGE + 2);
      mprotect(host + page * PAGE, PAGE, PROT_READ);
    }
    update(BEGIN);
    operate(FROM, device, 0, host, HOST, BYTES);
    munmap(host, BYTES);
    update(END);
  } else if (strcmp(argv[1], "peer") == 0) { // here the devices' memory could be read
    operate(ALLOC, NULL, HOST, host, 0, PAGE);
    operate(ALLOC, NULL, HOST, host + PAGE, 1, PAGE);
    operate(FROM, host, 0, host + PAGE, 1, PAGE);
    operate(TO, host, 0, host + PAGE, 1, PAGE);
  } else {
    for (int pass = 1; pass <= 3; pass++) { // only the second copy back is a round trip
      memset(host, pass, BYTES);
      update(BEGIN);
      operate(TO, host, HOST, device, 0, BYTES);
      operate(FROM, device, 0, host, HOST, BYTES);
      memset(host, pass == 2 ? pass : -pass, BYTES);
      update(END);
    }
  }
}

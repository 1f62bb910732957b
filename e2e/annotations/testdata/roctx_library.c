// Imitates ROCm's libroctx64.so, which reports each call to the one callback that it has.
#include <stddef.h>
#include <stdint.h>

enum { DOMAIN = 6, MARK = 0, PUSH = 1, POP = 2 };

static int (*callback)(int domain, uint32_t operation, void *arguments);
static __thread int depth;

void roctxRegisterTracerCallback(__typeof__(callback) function) { callback = function; }

static void report(uint32_t operation, const char *message) {
  struct {
    const char *message;
    uint64_t id;
  } arguments = {message, 0};
  if (callback != NULL) {
    callback(DOMAIN, operation, &arguments);
  }
}

void roctxMarkA(const char *message) { report(MARK, message); }

int roctxRangePushA(const char *message) {
  report(PUSH, message);
  return depth++;
}

int roctxRangePop(void) {
  report(POP, NULL);
  return depth > 0 ? --depth : -1;
}

// Imitates ROCm's tracer, which registers a callback as it is loaded.
#include <stdint.h>
#include <stdio.h>

static int print(int domain, uint32_t operation, const char **arguments) {
  return domain == 6 && operation == 1 ? printf("their tool saw %s\n", arguments[0]) : 0;
}

void roctxRegisterTracerCallback(__typeof__(print) *function);

__attribute__((constructor)) static void start(void) { roctxRegisterTracerCallback(print); }

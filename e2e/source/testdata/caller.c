// Calls runtime.c as compiled code would, from more sites than a thread remembers.
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SITES = 3000 };

int __tgt_target_kernel(void *ident, int64_t device, int teams, int threads, void *kernel,
                        void *arguments);
void report_region(void *host);

static double cells[SITES + 1];
static char locations[SITES + 1][32], names[SITES + 1][32];

static void launch(int line, int device, int version) {
  snprintf(locations[line], sizeof *locations, ";a;b.c;f;%d;1;;", line);
  snprintf(names[line], sizeof *names, ";v%d;a;b.c;1;1;;", line);
  void *ident[] = {NULL, NULL, locations[line]}, *begin = &cells[line], *name = names[line];
  int64_t size = 8, type = 1;
  struct {
    int version, count;
    void *bases, *begins, *sizes, *types, *names;
  } arguments = {version, 1, &begin, &begin, &size, &type, &name};
  errno = EDOM;
  if (__tgt_target_kernel(ident, device, 9, 2, &cells[line], &arguments) != 7 || errno != EDOM) {
    abort();
  }
}

int main(void) {
  for (int i = 0; i < 2 * (SITES - 1); i++) {
    launch(1 + i % (SITES - 1), 0, 1 + i % 5);
  }
  launch(SITES, 0, 99);
  launch(1, -1, 2);
  report_region(&cells[1]);

  int status;
  if (fork() == 0) {
    launch(1, 0, 2);
    _exit(0);
  }
  return wait(&status) < 0 || status != 0;
}

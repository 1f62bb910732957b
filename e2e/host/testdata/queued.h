#include <glob.h>
#include <stdio.h>

// The nanoseconds for which the process's threads have been ready to run but had no core. A program
// and a tool that time the same thing may differ by that much on a busy machine.
static double queued_nanoseconds(void) {
  double sum = 0;
  glob_t paths = {0};
  glob("/proc/self/task/*/schedstat", 0, NULL, &paths);
  for (size_t i = 0; i < paths.gl_pathc; i++) {
    FILE *file = fopen(paths.gl_pathv[i], "r");
    double queued;
    if (file != NULL) {
      sum += fscanf(file, "%*f %lf", &queued) == 1 ? queued : 0;
      fclose(file);
    }
  }
  globfree(&paths);
  return sum;
}

// Obeys the letters of its argument, and prints what omp_control_tool answers.
#include <omp.h>
#include <omptel.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static double kept[100], lost[200];
static void *buffer;

static void control(omp_control_tool_t command) {
  printf("%d", omp_control_tool(command, 0, NULL));
}

static void obey(char letter) {
  static const char commands[] = "SPFE"; // start, pause, flush, end
  double value = 0;
  switch (letter) {
  case 't':
#pragma omp target map(value)
    value++;
    break;
  case 'n':
#pragma omp target map(value) nowait
    value++;
#pragma omp taskwait
    break;
  case 'h':
#pragma omp parallel num_threads(2)
    usleep(1);
    break;
  case 'm': {
#pragma omp target enter data map(to : kept)
    break;
  }
  case 'u': {
#pragma omp target exit data map(from : kept)
    break;
  }
  case 'l': {
#pragma omp target enter data map(to : lost)
    break;
  }
#ifndef HOST_ONLY
  case 'a':
    buffer = omp_target_alloc(64, 0);
    break;
  case 'f':
    omp_target_free(buffer, 0);
    break;
#endif
  case '(':
    omptel_span_begin("span");
    break;
  case ')':
    omptel_span_end();
    break;
  case 'z':
    usleep(200000);
    break;
  case 'w':
    getchar();
    break;
  default:
    control((omp_control_tool_t)(strchr(commands, letter) - commands + 1));
  }
}

int main(int argc, char **argv) {
  for (const char *letter = argv[1]; *letter != '\0'; letter++) {
    obey(*letter);
  }
}

// Loops for compilers to rearrange. Each function has one time loop.
#include <stdio.h>
#include <stdlib.h>

void step(void), inner(void), output(void), after(void), sweep(int), other(int);
int more(void);

void nested(int steps) {
  for (int i = 0; i < steps; i++) {
    step();
    for (int k = more(); k > 0; k--) {
      inner();
    }
  }
  after();
}

void irregular(double end, const double *dt) {
  for (double t = 0, next = 0; t < end;) {
    step();
    t += *dt;
    if (t > next) {
      output();
      next += 0.1;
    }
  }
  after();
}

__attribute__((noinline, noreturn)) static void fail(int code) {
  printf("%d\n", code);
  exit(code);
}

void failing(int steps) {
  if (more() < 0) {
    abort();
  }
  if (__builtin_expect(more() == 7, 0)) {
    other(1);
  }
  while (steps-- > 0) {
    if (more() == 3) {
      fail(3);
    }
    step();
    if (more() == 4) {
      exit(4);
    }
    if (__builtin_expect(more(), 0)) {
      output();
    }
  }
  after();
}

void switching(int steps) {
  while (steps-- > 0) {
    step();
    switch (more()) {
    case 0:
      sweep(1);
      break;
    case 1:
      other(2);
      break;
    case 2:
      output();
      break;
    case 3:
      sweep(4), other(1);
      break;
    case 4:
      other(5), sweep(1);
      break;
    case 5:
      puts("");
      break;
    default:
      break;
    }
  }
  after();
}

// This gives the decoder some vector instructions.
void vectors(double *restrict a, const float *b, const int *index, long count) {
  for (long i = 0; i < count; i++) {
    a[i] += b[index[i]] > 0 ? (double)(index[i] >> 3) * 0x123456789abL : b[count - i];
  }
}

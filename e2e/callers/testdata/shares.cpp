// One wrapper works three times as often for heavy as for light, and one template has three
// kernels.
#include <cstdlib>
#include <unistd.h>

static double field[16];

[[gnu::noinline]] static void update() {
#pragma omp target map(tofrom : field)
  field[0] += 1;
}

[[gnu::always_inline]] static inline void heavy(int times) {
#pragma nounroll
  for (int i = 0; i < times; i++) {
    update();
  }
}

// Its call becomes a jump, so it is never on the stack.
[[gnu::noinline]] void light() { update(); }

template <class Body> void each(Body body) {
#pragma omp target teams num_teams(1) firstprivate(body)
  body();
}

void flow() {
  each([] {});
  each([] { usleep(30000); });
}

void state() {
  each([] {});
}

int main(int argc, char **argv) {
  if (argc < 3) {
    flow();
    state();
    return 0;
  }
  for (int step = atoi(argv[1]), times = atoi(argv[2]); step > 0; step--) {
    heavy(times);
    light();
  }
}

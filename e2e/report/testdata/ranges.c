// Repeated mappings that only addresses show. They begin once the spans are being folded.
#include <omp.h>

enum { BLOCK = 2048, PASSES = 40, COLD = 2000 };
static char growing[BLOCK + PASSES], blocks[COLD + 1][BLOCK];

static void visit(char *block) {
#pragma omp target map(tofrom : block[0 : BLOCK])
  block[0]++;
}

int main(void) {
  for (int i = 0; i < 6000; i++) {
#pragma omp target
    ;
  }
  for (int pass = 0; pass < PASSES; pass++) {
    void *buffer = omp_target_alloc(BLOCK, 0);
    omp_target_memcpy(buffer, growing, BLOCK, 0, 0, 0, omp_get_initial_device());
    omp_target_free(buffer, 0);
  }
  for (int size = BLOCK; size < BLOCK + PASSES; size++) {
#pragma omp target map(to : growing[0 : size])
    growing[0]++;
  }
  for (int cold = 1; cold <= COLD; cold++) {
    visit(blocks[cold]);
    if (cold % (COLD / PASSES) == 0) {
      visit(blocks[0]);
    }
  }
  return 0;
}

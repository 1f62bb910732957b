// Pushes two ROCTx ranges around a region, and prints what each call returns.
#include <stdio.h>

void roctxMarkA(const char *message);
int roctxRangePushA(const char *message);
int roctxRangePop(void);

int main(void) {
  printf("%d\n", roctxRangePop());
  printf("%d\n", roctxRangePushA("solve"));
  roctxMarkA("a mark");
  printf("%d\n", roctxRangePushA("sweep"));
#pragma omp target
  {
  }
  printf("%d\n", roctxRangePop());
  printf("%d\n", roctxRangePop());
}

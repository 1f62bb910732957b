// Sixty time steps whose regions all run on the runtime's helper threads.
int main(void) {
  int left = 0, right = 0;
  for (int step = 0; step < 60; step++) {
#pragma omp target nowait map(tofrom : left) // STEP
    left++;
#pragma omp target nowait map(tofrom : right)
    right++;
#pragma omp taskwait
  }
  return left != right;
}

// Offload code, for a program or a library.
double sum_of_squares(double *values, int count) {
  double sum = 0;
#pragma omp target map(to : values[0 : count]) map(tofrom : sum)
  for (int i = 0; i < count; i++) {
    sum += values[i] * values[i];
  }
  return sum;
}

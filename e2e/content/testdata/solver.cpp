// The faults of clauses.c, in the members of a class.
#include "arrays.h"

namespace {

class Solver {
public:
  double solve() {
    double *field = field_, *table = table_, *edge = edge_, *mask = mask_, *guess = guess_;
#pragma omp target data map(tofrom : field[0 : N]) map(to : table[0 : N], edge[0 : N], guess[0 : N])
    {
      for (int step = 1; step <= STEPS; step++) {
#pragma omp target update to(table[0 : N])
        for (int i = N / 2; i < N / 2 + PART; i++) {
          edge[i] += step;
        }
#pragma omp target update to(edge[0 : N])
        apply(field, table, edge);
      }
#pragma omp target map(tofrom : mask[0 : N])
      for (int i = 0; i < N; i++) {
        field[i] -= mask[i];
      }
      guess[0] = 0;
#pragma omp target update to(guess[0 : N])
    }
    return total(field);
  }

  void reserve() {
    double *spare = spare_;
#pragma omp target enter data map(alloc : spare[0 : N])
#pragma omp target exit data map(delete : spare[0 : N])
  }

private:
  template <class T> static void apply(T *field, const T *table, const T *edge) {
#pragma omp target
    for (int i = 0; i < N; i++) {
      field[i] += table[i] + edge[i];
    }
  }

  double *field_ = fresh(), *table_ = fresh(), *edge_ = fresh(), *mask_ = fresh();
  double *spare_ = fresh(), *guess_ = fresh();
};

} // namespace

int main() {
  run_on_each_device([] {
    Solver solver;
    solver.reserve();
    return solver.solve();
  });
}

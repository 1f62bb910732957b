// Runs a kernel of each kind in a region, and prints the results and how often Kokkos fenced.
#include <Kokkos_Core.hpp>
#include <cstdio>

static int fences;

// This replaces the library's own, which has nothing to wait for on the host.
void Kokkos::fence() { fences++; }

int main(int argc, char **argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  int sum = 0;
  Kokkos::Profiling::pushRegion("hydro");
  Kokkos::parallel_for("flux", 1, [](int) {
    int value = 0;
#pragma omp target map(tofrom : value)
    value++;
  });
  Kokkos::parallel_reduce("norm", 4, [](int i, int &part) { part += i; }, sum);
  Kokkos::parallel_scan("offsets", 4, [](int i, int &part, bool) { part += i; });
  Kokkos::Profiling::popRegion();
  std::printf("sum %d, %d fences\n", sum, fences);
}

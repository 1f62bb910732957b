// Three kernels that one template launches from one line, often enough to be folded.
template <class Work> void each(Work work) {
#pragma omp target firstprivate(work)
  work();
}

void relax() {
  each([] {});
  for (int colour = 0; colour < 2; colour++) {
    each([] {});
  }
}

int main() {
  for (int sweep = 0; sweep < 6000; sweep++) {
    relax();
  }
  each([] {});
}

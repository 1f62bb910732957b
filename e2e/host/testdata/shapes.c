// The comment on each directive says how many spans it gives, and of how many threads.
#include <omp.h>
#include <omptel.h>

static volatile int sink;

// The compiler may jump to the runtime here, so that the return address is the caller's.
__attribute__((noinline)) static void last_in_function(void) {
#pragma omp parallel // spans 1 threads 2
  sink = 1;
}

static void offload_from_team(void) {
#pragma omp parallel num_threads(3) // spans 2 threads 3 offloads
  {
    int value = 0;
#pragma omp target teams distribute parallel for map(value) num_teams(2)
    for (int i = 0; i < 1; i++) {
      value++;
    }
  }
}

int main(int argc, char **argv) {
  omp_set_max_active_levels(2);
  last_in_function();
#pragma omp parallel if (argc < 0) // spans 1 threads 1
  sink = 1;
#pragma omp parallel num_threads(2) // spans 1 threads 2 nests
  {
#pragma omp parallel num_threads(2)
      {
#pragma omp target
          ;
}
}
#pragma omp target parallel nowait num_threads(2)
;
#pragma omp taskwait
#pragma omp teams num_teams(2) thread_limit(1)
{
#pragma omp parallel // spans 2 threads 1
  sink = 1;
}
omptel_span_begin("solve");
offload_from_team();
offload_from_team();
omptel_span_end();
}

// Variables that are mapped by a clause, implicitly or as firstprivate. collection_test.go explains
// the comments.
// clang-format off
#include "cases.h"

// Run: explicit_map_changes --content
// Finds: repeated_mapping
// Says: Allocate `a[0:N]` once
// Saves: 0 copies, 19 allocations
void explicit_map_changes(void) {
  double *a = fresh(N);
  AFTER(target data map(alloc: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    fill(a, N, t);
    BEFORE(target map(tofrom: a[0:N]))
    AFTER(target map(always, tofrom: a[0:N]))
    advance(a, N);
    host_reads(a, N);
  }
}

// Run: explicit_map_is_constant --content
// Finds: repeated_mapping
// Says: If no kernel writes `a[0:N]`, keep
// Saves: 19 copies, 19 allocations
void explicit_map_is_constant(void) {
  double *a = fresh(N);
  AFTER(target data map(to: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    OMP(target map(to: a[0:N]))
    kernel_reads(a, N);
  }
}

// Run: explicit_map_by_default
// Finds: repeated_mapping
// Says: Map a[0:N] once
// Saves: 38 copies, 19 allocations
void explicit_map_by_default(void) {
  double *a = fresh(N);
  AFTER(target data map(tofrom: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    OMP(target map(tofrom: a[0:N]))
    advance(a, N);
  }
  host_reads(a, N);
}

// Run: implicit_map_changes --content
// Finds: repeated_mapping
// Says: (where it is now mapped implicitly)
// Saves: 0 copies, 19 allocations
void implicit_map_changes(void) {
  static double a[N];
  AFTER(target data map(alloc: a))
  for (int t = 0; t < STEPS; t++) {
    fill(a, N, t);
    BEFORE(target)
    AFTER(target map(always, tofrom: a))
    advance(a, N);
    host_reads(a, N);
  }
}

// Run: implicit_map_is_only_read --content
// Finds: repeated_mapping
// Says: (where it is now mapped implicitly)
// Saves: 20 copies, 19 allocations
void implicit_map_is_only_read(void) {
  double a[N];
  AFTER(target data map(alloc: a))
  for (int t = 0; t < STEPS; t++) {
    fill(a, N, t);
    BEFORE(target)
    AFTER(target map(always, to: a))
    kernel_reads(a, N);
  }
}

// Run: implicit_map_stays_on_the_device --content
// Finds: repeated_mapping
// Says: Keep `a` on the device
// Saves: 38 copies, 19 allocations
void implicit_map_stays_on_the_device(void) {
  double a[N];
  fill(a, N, 1);
  AFTER(target data map(tofrom: a))
  for (int t = 0; t < STEPS; t++) {
    OMP(target)
    advance(a, N);
  }
  host_reads(a, N);
}

// Run: implicit_map_comes_back_unchanged --content
// Finds: round_trip
// Says: which maps it implicitly
// Saves: 1 copies, 0 allocations
void implicit_map_comes_back_unchanged(void) {
  double a[N];
  fill(a, N, 1);
  BEFORE(target)
  AFTER(target map(to: a))
  kernel_reads(a, N);
  host_reads(a, N);
}

// Run: implicit_map_beside_an_explicit_one --content
// Finds: repeated_mapping
// Says: (where it is now mapped implicitly)
// Saves: 19 copies, 39 allocations
// Leaves: unused_transfer
void implicit_map_beside_an_explicit_one(void) {
  double a[N];
  fill(a, N, 1);
  AFTER(target data map(to: a))
  for (int t = 0; t < STEPS; t++) {
    fill(a, N, t + 2);
    BEFORE(target)
    AFTER(target map(always, tofrom: a))
    advance(a, N);
    BEFORE(target map(tofrom: a))
    AFTER(target map(always, from: a))
    advance(a, N);
    host_reads(a, N);
  }
}

// Run: reduction_over_an_array --content
// Finds: repeated_mapping
// Says: (where it is now mapped implicitly)
// Saves: 0 copies, 19 allocations
void reduction_over_an_array(void) {
  long bins[PART];
  AFTER(target data map(alloc: bins))
  for (int t = 0; t < STEPS; t++) {
    for (int i = 0; i < PART; i++) bins[i] = t;
    BEFORE(target parallel for num_threads(1) reduction(+: bins))
    AFTER(target parallel for num_threads(1) reduction(+: bins) map(always, tofrom: bins))
    for (int i = 0; i < N; i++) bins[i % PART] += i;
    read_by_host += bins[t];
  }
}

// Run: firstprivate_is_constant --content
// Finds: repeated_mapping
// Says: If no kernel writes `f`,
// Says: in place of `firstprivate(f)`
// Saves: 19 copies, 19 allocations
void firstprivate_is_constant(void) {
  double f[N];
  fill(f, N, 1);
  AFTER(target data map(to: f))
  for (int t = 0; t < STEPS; t++) {
    BEFORE(target firstprivate(f))
    AFTER(target map(to: f))
    kernel_reads(f, N);
  }
}

// Run: firstprivate_changes --content
// Finds: repeated_mapping
// Says: If no kernel writes `f`,
// Says: in place of `firstprivate(f)`
// Saves: 0 copies, 19 allocations
void firstprivate_changes(void) {
  double f[N];
  AFTER(target data map(alloc: f))
  for (int t = 0; t < STEPS; t++) {
    fill(f, N, t);
    BEFORE(target firstprivate(f))
    AFTER(target map(always, to: f))
    kernel_reads(f, N);
  }
}

// Run: firstprivate_by_default
// Finds: repeated_mapping
// Says: If no kernel writes `f`, write `map(to: f)` in place of `firstprivate(f)`
// Saves: 17 copies, 19 allocations
void firstprivate_by_default(void) {
  double f[N];
  fill(f, N, 1);
  AFTER(target data map(to: f))
  for (int t = 0; t < STEPS; t++) {
    if (t % 10 == 5) {
      fill(f, N, t);
      AFTER(target update to(f))
    }
    BEFORE(target firstprivate(f))
    AFTER(target map(to: f))
    kernel_reads(f, N);
  }
}

// Run: firstprivate_is_also_mapped --content
// Finds: repeated_mapping
// Says: No edit is known to be safe, because `f` is `firstprivate` here and mapped elsewhere
void firstprivate_is_also_mapped(void) {
  double f[N];
  fill(f, N, 1);
  OMP(target data map(tofrom: f))
  for (int t = 0; t < STEPS; t++) {
    OMP(target)
    advance(f, N);
    OMP(target firstprivate(f))
    kernel_reads(f, N);
  }
  host_reads(f, N);
}

// Run: firstprivate_with_nowait
// Finds: repeated_mapping
// Says: No edit is known to be safe, because `f` is `firstprivate` with `nowait`
void firstprivate_with_nowait(void) {
  double f[N];
  for (int t = 0; t < STEPS; t++) {
    fill(f, N, t);
    OMP(target firstprivate(f) nowait)
    kernel_reads(f, N);
    OMP(taskwait)
  }
}

// Run: nowait_kernels --content
// Finds: repeated_mapping
// Says: End the region with a `taskwait`
// Saves: 19 copies, 19 allocations
void nowait_kernels(void) {
  double *a = fresh(N);
  AFTER(target data map(to: a[0:N]))
  {
    for (int t = 0; t < STEPS; t++) {
      OMP(target map(to: a[0:N]) nowait depend(inout: read_by_host))
      kernel_reads(a, N);
    }
    OMP(taskwait)
  }
}

// Run: enter_and_exit_data --content
// Finds: repeated_mapping
// Says: Allocate `a[0:N]` once
// Saves: 0 copies, 19 allocations
void enter_and_exit_data(void) {
  double *a = fresh(N);
  AFTER(target data map(alloc: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    fill(a, N, t);
    BEFORE(target enter data map(to: a[0:N]))
    AFTER(target enter data map(always, to: a[0:N]))
    OMP(target)
    advance(a, N);
    BEFORE(target exit data map(from: a[0:N]))
    AFTER(target exit data map(always, from: a[0:N]))
    host_reads(a, N);
  }
}

// Run: exit_data_deletes --content
// Finds: repeated_mapping
// Says: Write `release` in place of `delete`
// Saves: 19 copies, 19 allocations
void exit_data_deletes(void) {
  double *a = fresh(N);
  AFTER(target data map(to: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    OMP(target enter data map(to: a[0:N]))
    OMP(target)
    kernel_reads(a, N);
    BEFORE(target exit data map(delete: a[0:N]))
    AFTER(target exit data map(release: a[0:N]))
  }
}

static void advance_on_the_device(double *a) {
  OMP(target map(tofrom: a[0:N]))
  advance(a, N);
}

// With `always`, the last two calls would send stale values.
// Run: helper_also_runs_in_a_data_region --content
// Finds: repeated_mapping
// Says: Map a[0:N] once
// Saves: 0 copies, 19 allocations
void helper_also_runs_in_a_data_region(void) {
  double *a = fresh(N), *b = fresh(N);
  AFTER(target data map(alloc: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    fill(a, N, t);
    AFTER(target update to(a[0:N]))
    advance_on_the_device(a);
    AFTER(target update from(a[0:N]))
    host_reads(a, N);
  }
  OMP(target data map(tofrom: b[0:N]))
  for (int t = 0; t < 2; t++) {
    OMP(target)
    advance(b, N);
    advance_on_the_device(b);
  }
  host_reads(b, N);
}

// Run: always_is_not_needed --content
// Finds: duplicate_transfer
// Says: remove `always` from the map
// Saves: 20 copies, 0 allocations
void always_is_not_needed(void) {
  double *a = fresh(N);
  OMP(target data map(to: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    BEFORE(target map(always, to: a[0:N]))
    AFTER(target map(to: a[0:N]))
    kernel_reads(a, N);
  }
}

// Run: result_seldom_changes --content
// Finds: round_trip
// Says: around the construct at
// Saves: 6 copies, 0 allocations
void result_seldom_changes(void) {
  double a[N];
  for (int t = 0; t < 8; t++) {
    int changed = t % 4 == 0;
    fill(a, N, t);
    AFTER(target data map(to: a))
    {
      OMP(target)
      changed ? advance(a, N) : kernel_reads(a, N);
      AFTER(target update from(a) if(changed))
    }
    host_reads(a, N);
  }
}

// Run: scratch_space
// Finds: repeated_allocation
// Says: Allocate `work[0:N]` once
// Saves: 0 copies, 19 allocations
void scratch_space(void) {
  double *work = fresh(N);
  AFTER(target data map(alloc: work[0:N]))
  for (int t = 0; t < STEPS; t++) {
    OMP(target map(alloc: work[0:N]))
    fill(work, N, t), kernel_reads(work, N);
  }
}

// Run: copy_that_no_kernel_sees
// Finds: unused_transfer
// Says: in place of `to`
// Saves: 1 copies, 0 allocations
void copy_that_no_kernel_sees(void) {
  double *a = fresh(N);
  BEFORE(target data map(to: a[0:N]))
  AFTER(target data map(alloc: a[0:N]))
  {
    fill(a, N, 1);
    OMP(target update to(a[0:N]))
    OMP(target)
    kernel_reads(a, N);
  }
}

// Run: correct_data_region --content
void correct_data_region(void) {
  double a[N];
  fill(a, N, 1);
  OMP(target data map(tofrom: a))
  for (int t = 0; t < STEPS; t++) {
    OMP(target)
    advance(a, N);
  }
  host_reads(a, N);
}

// Run: correct_updates_both_ways --content
void correct_updates_both_ways(void) {
  double *a = fresh(N);
  OMP(target data map(alloc: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    fill(a, N, t);
    OMP(target update to(a[0:N]))
    OMP(target)
    advance(a, N);
    OMP(target update from(a[0:N]))
    host_reads(a, N);
  }
}

// Run: correct_small_firstprivate --content
void correct_small_firstprivate(void) {
  double f[16];
  fill(f, 16, 1);
  for (int t = 0; t < STEPS; t++) {
    OMP(target firstprivate(f))
    advance(f, 16), kernel_reads(f, 16);
  }
}

// Sections that move or change size, and device pointers. collection_test.go explains the comments.
// clang-format off
#include "cases.h"

// Run: section_grows --content
// Finds: repeated_mapping
// Says: The section is not always the same
// Saves: 0 copies, 19 allocations
void section_grows(void) {
  double *a = fresh(N + STEPS);
  AFTER(target data map(alloc: a[0:N + STEPS]))
  for (int t = 0; t < STEPS; t++) {
    int n = N + t;
    BEFORE(target map(tofrom: a[0:n]))
    AFTER(target map(always, tofrom: a[0:n]))
    advance(a, n);
    host_reads(a, n);
  }
}

// Run: section_shrinks_from_the_front
// Finds: repeated_mapping
// Says: Map a[FIRST:LENGTH] once
// Saves: 38 copies, 19 allocations
void section_shrinks_from_the_front(void) {
  double *a = fresh(N);
  AFTER(target data map(tofrom: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    OMP(target map(tofrom: a[t:N - t]))
    advance(a + t, N - t);
  }
  host_reads(a, N);
}

// Run: window_slides --content
// Finds: repeated_mapping
// Says: The section is not always the same
// Saves: 0 copies, 19 allocations
void window_slides(void) {
  double *a = fresh(N + STEPS);
  AFTER(target data map(alloc: a[0:N + STEPS]))
  for (int t = 0; t < STEPS; t++) {
    fill(a + t, N, t);
    BEFORE(target map(to: a[t:N]))
    AFTER(target map(always, to: a[t:N]))
    kernel_reads(a + t, N);
  }
}

// Each size always holds the same values, and yet the array cannot stay on the device.
// Run: two_sizes_take_turns --content
// Finds: repeated_mapping
// Says: Allocate `a[0:n]` once
// Saves: 0 copies, 19 allocations
void two_sizes_take_turns(void) {
  double *a = fresh(N);
  AFTER(target data map(alloc: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    int n = N - t % 2 * PART;
    fill(a, n, t % 2);
    BEFORE(target map(to: a[0:n]))
    AFTER(target map(always, to: a[0:n]))
    kernel_reads(a, n);
  }
}

// A region for the half alone would make the other line fail.
// Run: another_line_maps_more --content
// Finds: repeated_mapping
// Says: The section is not always the same
// Saves: 0 copies, 21 allocations
// Leaves: duplicate_transfer
void another_line_maps_more(void) {
  double *a = fresh(N);
  AFTER(target data map(alloc: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    BEFORE(target map(to: a[0:N / 2]))
    AFTER(target map(always, to: a[0:N / 2]))
    kernel_reads(a, N / 2);
    if (t % 10 == 5) {
      fill(a, N, t);
      BEFORE(target map(tofrom: a[0:N]))
      AFTER(target map(always, tofrom: a[0:N]))
      advance(a, N);
    }
  }
}

// Run: pointers_are_swapped --content
// Finds: repeated_mapping
// Says: name each one that the loop uses
// Saves: 0 copies, 38 allocations
void pointers_are_swapped(void) {
  double *a = fresh(N), *b = fresh(N);
  AFTER(target data map(alloc: a[0:N]) map(alloc: b[0:N]))
  for (int t = 0; t < 2 * STEPS; t++) {
    fill(a, N, t);
    BEFORE(target map(tofrom: a[0:N]))
    AFTER(target map(always, tofrom: a[0:N]))
    advance(a, N);
    host_reads(a, N);
    double *other = a;
    a = b, b = other;
  }
}

// Run: chunks_are_visited_again --content
// Finds: repeated_mapping
// Says: The section is not always the same
// Saves: 79 copies, 79 allocations
void chunks_are_visited_again(void) {
  double *a = fresh(N);
  AFTER(target data map(to: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    for (int at = 0; at < N; at += N / 4) {
      OMP(target map(to: a[at:N / 4]))
      kernel_reads(a + at, N / 4);
    }
  }
}

// Run: update_sends_each_chunk_again --content
// Finds: duplicate_transfer
// Says: only once for each array or section
// Saves: 76 copies, 0 allocations
void update_sends_each_chunk_again(void) {
  double *a = fresh(N);
  OMP(target data map(alloc: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    for (int at = 0; at < N; at += N / 4) {
      if (!mended || t == 0) {
        OMP(target update to(a[at:N / 4]))
      }
      OMP(target)
      kernel_reads(a + at, N / 4);
    }
  }
}

// Run: update_fetches_too_much --content
// Finds: oversized_transfer
// Says: Copy only bytes 0 to 4,095
// Saves: 0 copies, 0 allocations
void update_fetches_too_much(void) {
  double *a = fresh(2 * N);
  int at = N;
  OMP(target data map(to: a[0:2 * N]))
  for (int t = 0; t < STEPS; t++) {
    OMP(target)
    advance(a + at, PART);
    BEFORE(target update from(a[at:N]))
    AFTER(target update from(a[(at)+0:4095/sizeof(a[0])+1]))
    host_reads(a, 2 * N);
  }
}

// Run: device_scratch_grows
// Finds: repeated_allocation
// Says: with the largest size that the loop needs
// Saves: 0 copies, 19 allocations
void device_scratch_grows(void) {
  double *work = mended ? omp_target_alloc((N + STEPS) * sizeof *work, 0) : NULL;
  for (int t = 0; t < STEPS; t++) {
    if (!mended) work = omp_target_alloc((N + t) * sizeof *work, 0);
    OMP(target is_device_ptr(work))
    fill(work, N + t, t), kernel_reads(work, N + t);
    if (!mended) omp_target_free(work, 0);
  }
  if (mended) omp_target_free(work, 0);
}

// Run: device_buffer_is_refilled --content
// Finds: repeated_mapping
// Says: only to fill it
// Saves: 19 copies, 19 allocations
void device_buffer_is_refilled(void) {
  double *a = fresh(N), *buffer = NULL;
  for (int t = 0; t < STEPS; t++) {
    if (!mended || t == 0) {
      buffer = omp_target_alloc(N * sizeof *a, 0);
      omp_target_memcpy(buffer, a, N * sizeof *a, 0, 0, 0, omp_get_initial_device());
    }
    OMP(target is_device_ptr(buffer))
    kernel_reads(buffer, N);
    if (!mended || t == STEPS - 1) omp_target_free(buffer, 0);
  }
}

// Neither array changes, but one buffer holds them in turn, so each copy is needed.
// Run: device_buffer_holds_two_arrays --content
// Finds: repeated_mapping
// Says: Call `omp_target_alloc` once
// Saves: 0 copies, 39 allocations
void device_buffer_holds_two_arrays(void) {
  double *arrays[] = {fresh(N), fresh(N)}, *buffer = NULL;
  for (int t = 0; t < 2 * STEPS; t++) {
    if (!mended || t == 0) buffer = omp_target_alloc(N * sizeof *buffer, 0);
    omp_target_memcpy(buffer, arrays[t % 2], N * sizeof *buffer, 0, 0, 0, omp_get_initial_device());
    OMP(target is_device_ptr(buffer))
    kernel_reads(buffer, N);
    if (!mended || t == 2 * STEPS - 1) omp_target_free(buffer, 0);
  }
}

// The host plugin's memory is the host's, so a function of the host can stand for a library.
// Run: correct_library_uses_the_device_pointer --content
void correct_library_uses_the_device_pointer(void) {
  double *a = fresh(N);
  OMP(target data map(to: a[0:N]))
  for (int t = 0; t < STEPS; t++) {
    OMP(target data use_device_ptr(a))
    advance(a, N), host_reads(a, N);
    OMP(target update to(a[0:N]))
  }
}

// Run: correct_chunks_are_visited_once --content
void correct_chunks_are_visited_once(void) {
  double *a = fresh(STEPS * N);
  for (int at = 0; at < STEPS * N; at += N) {
    OMP(target map(tofrom: a[at:N]))
    advance(a + at, N);
  }
  host_reads(a, STEPS * N);
}

// Run: correct_many_device_buffers
void correct_many_device_buffers(void) {
  double *buffers[STEPS];
  for (int t = 0; t < STEPS; t++) {
    double *buffer = buffers[t] = omp_target_alloc(N * sizeof *buffer, 0);
    OMP(target is_device_ptr(buffer))
    fill(buffer, N, t), kernel_reads(buffer, N);
  }
  for (int t = 0; t < STEPS; t++) omp_target_free(buffers[t], 0);
}

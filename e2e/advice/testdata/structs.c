// Members of structs, and mappers. collection_test.go explains the comments.
// clang-format off
#include "cases.h"

struct fields {
  double u[N], v[N], w[N];
};

struct grid {
  int n;
  double *cells;
};

struct table {
  double keys[N];
  double *values;
};

struct vector {
  int n;
  double *data;
};
#pragma omp declare mapper(struct vector self) map(self.n, self.data[0:self.n])

// Run: one_member --content
// Finds: repeated_mapping
// Says: Allocate `s.v` once
// Saves: 0 copies, 19 allocations
void one_member(void) {
  static struct fields s;
  AFTER(target data map(alloc: s.v))
  for (int t = 0; t < STEPS; t++) {
    fill(s.v, N, t);
    BEFORE(target map(tofrom: s.v))
    AFTER(target map(always, tofrom: s.v))
    advance(s.v, N);
    host_reads(s.v, N);
  }
}

// Run: two_members --content
// Finds: repeated_mapping
// Says: Replace MEMBERS with the members of `s`
// Saves: 0 copies, 19 allocations
void two_members(void) {
  struct fields *s = calloc(1, sizeof *s);
  AFTER(target data map(alloc: s->u, s->v))
  for (int t = 0; t < STEPS; t++) {
    fill(s->u, N, t);
    BEFORE(target map(to: s->u) map(from: s->v))
    AFTER(target map(always, to: s->u) map(always, from: s->v))
    kernel_reads(s->u, N), fill(s->v, N, t + STEPS);
    host_reads(s->v, N);
  }
}

// Run: member_comes_back_unchanged --content
// Finds: round_trip
// Says: in place of `tofrom`
// Saves: 1 copies, 0 allocations
void member_comes_back_unchanged(void) {
  static struct fields s;
  fill(s.u, N, 1), fill(s.v, N, 2);
  BEFORE(target map(tofrom: s.u) map(tofrom: s.v))
  AFTER(target map(to: s.u) map(tofrom: s.v))
  kernel_reads(s.u, N), advance(s.v, N);
  host_reads(s.u, N), host_reads(s.v, N);
}

// Run: another_line_maps_the_whole_struct --content
// Finds: repeated_mapping
// Says: Replace WHOLE with
// Saves: 0 copies, 21 allocations
void another_line_maps_the_whole_struct(void) {
  static struct fields s;
  AFTER(target data map(alloc: s))
  for (int t = 0; t < STEPS; t++) {
    fill(s.v, N, t);
    BEFORE(target map(to: s.v))
    AFTER(target map(always, to: s.v))
    kernel_reads(s.v, N);
    if (t % 10 == 5) {
      BEFORE(target)
      AFTER(target map(always, tofrom: s))
      advance(s.u, N), advance(s.v, N), advance(s.w, N);
      host_reads(s.u, N);
    }
  }
}

// A region that named g.cells would map a part of g, and the line inside would fail.
// Run: pointer_member_is_constant --content
// Finds: repeated_mapping
// Says: `plain` is a pointer of your own, set to `g.cells`
// Saves: 19 copies, 19 allocations
void pointer_member_is_constant(void) {
  struct grid g = {N, fresh(N)};
  double *plain = g.cells;
  AFTER(target data map(to: plain[0:N]))
  for (int t = 0; t < STEPS; t++) {
    OMP(target map(to: g, g.cells[0:N]))
    kernel_reads(g.cells, g.n);
  }
}

// Run: pointer_member_changes --content
// Finds: repeated_mapping
// Says: `plain` is a pointer of your own, set to `g->cells`
// Saves: 0 copies, 19 allocations
void pointer_member_changes(void) {
  struct grid *g = &(struct grid){N, fresh(N)};
  double *plain = g->cells;
  AFTER(target data map(alloc: plain[0:N]))
  for (int t = 0; t < STEPS; t++) {
    fill(g->cells, N, t);
    BEFORE(target map(to: g[0:1]) map(tofrom: g->cells[0:N]))
    AFTER(target map(to: g[0:1]) map(always, tofrom: g->cells[0:N]))
    advance(g->cells, g->n);
    host_reads(g->cells, N);
  }
}

// Run: struct_holds_a_pointer --content
// Finds: repeated_mapping
// Says: No edit is known to be safe, because `s` holds pointers
void struct_holds_a_pointer(void) {
  static struct table s;
  s.values = fresh(4);
  for (int t = 0; t < STEPS; t++) {
    fill(s.keys, N, t);
    OMP(target map(to: s, s.values[0:4]))
    kernel_reads(s.keys, N), kernel_reads(s.values, 4);
  }
}

// Run: mapper_in_a_loop --content
// Finds: repeated_mapping
// Says: No edit is known to be safe, because a `declare mapper`
void mapper_in_a_loop(void) {
  struct vector v = {N, fresh(N)};
  for (int t = 0; t < STEPS; t++) {
    fill(v.data, N, t);
    OMP(target map(v))
    advance(v.data, v.n);
    host_reads(v.data, N);
  }
}

// Run: mapper_copies_back_unchanged --content
// Finds: round_trip
// Says: No edit is known to be safe, because a `declare mapper`
void mapper_copies_back_unchanged(void) {
  struct vector v = {N, fresh(N)};
  OMP(target)
  kernel_reads(v.data, v.n);
}

// Run: correct_mapper --content
void correct_mapper(void) {
  struct vector v = {N, fresh(N)};
  OMP(target data map(v))
  for (int t = 0; t < STEPS; t++) {
    OMP(target)
    advance(v.data, v.n);
  }
  host_reads(v.data, N);
}

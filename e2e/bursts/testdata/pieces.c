// Regions that map another piece of an array each time, and then a loop that maps the same piece.
// The first part is long enough for the library to rest from its search for a loop.
enum { MOVING = 6000, STEADY = 20000, CELLS = 4 };

int main(void) {
  static double all[MOVING + CELLS];
  for (int i = 0; i < MOVING + STEADY; i++) {
    double *piece = all + (i < MOVING ? i : 0);
#pragma omp target map(tofrom : piece[0 : CELLS])
    piece[0] += 1;
  }
  return all[0] != STEADY + 1;
}

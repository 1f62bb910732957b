// A user's own Kokkos tool, which prints the regions and does not decline fences.
#include <stdio.h>

void kokkosp_push_profile_region(const char *name) { printf("their tool saw %s\n", name); }

// A rank of Open MPI that waits calls sched_yield over and over. That keeps a core busy, and on a
// loaded machine each call costs the rank a whole time slice. This one sleeps instead.
#include <sched.h>
#include <time.h>

int sched_yield(void) { return nanosleep(&(struct timespec){.tv_nsec = 300000}, NULL); }

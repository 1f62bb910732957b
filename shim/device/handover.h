// CUPTI serves one client, and the program comes first.
#ifndef OMPTEL_HANDOVER_H
#define OMPTEL_HANDOVER_H

// From now on, give_up is called before each call with which the program sets up a profiler of its
// own. The address is any in libcupti.
void handover_arrange(const void *in_cupti, void (*give_up)(void));

#endif

// Package sampling finds out, from outside a process, where in its code its threads are running.
//
// The kernel notes a thread's instruction pointer after each event.SamplePeriod of its CPU time, in a buffer that
// the sidecar reads when it is awake anyway. The program gets no signal, and no sleep of its is cut short. Time in
// the kernel is not sampled, and neither is a thread that sleeps or waits for a core.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package sampling

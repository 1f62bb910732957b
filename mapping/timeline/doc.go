// Package timeline decides what each moment of a run belongs to.
//
// On one thread, each moment belongs to the innermost call or region that the thread is in, or else to
// host code. For the whole process, a moment counts as MPI if any thread is in MPI, otherwise as offload
// if any thread is in offload, and otherwise as host code. Threads that only listen for messages are ignored.
// All shares of time, and all waiting, are derived from these two rules.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package timeline

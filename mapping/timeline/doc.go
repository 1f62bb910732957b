// Package timeline decides what each moment of a run belongs to.
//
// A thread's moment belongs to the innermost call or region that the thread is in, or else to host
// code. The process's moment belongs to the thread whose activity ranks highest: MPI comes before
// offload, and offload before host code. A thread that only listens for messages has no say in that.
// All shares of time, and all waiting, are derived from these two rules.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package timeline

// Package mainloop finds a program's time-step loop in the order in which its places run. A place is a
// region or an MPI call in the source.
//
// Find is a pure function of that order, and a Watcher asks it at fixed positions in the sequence. So ranks
// that are given the same sequence agree without talking to one another, however fast each of them runs.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package mainloop

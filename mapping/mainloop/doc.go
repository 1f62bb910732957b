// Package mainloop finds a program's time-step loop from the order in which its places run, and from where
// they stand in its machine code. A place is a region or an MPI call in the source.
//
// The choice depends on the places that all ranks run, and a Watcher makes it at fixed positions in their
// sequence. So the ranks agree without talking to one another, however fast each of them runs.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package mainloop

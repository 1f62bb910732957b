// Package spans makes spans of the events that package keep chooses, and gives them their ids, parents,
// links and traces. The other events go out as sums from package totals. It does no I/O.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package spans

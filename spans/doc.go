// Package spans decides which events become spans, and gives those their ids, parents, links and
// traces. What exceeds the rate goes out as sums from package totals. It does no I/O.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package spans

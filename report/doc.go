// Package report sums saved spans up by line, function, variable, device and rank, joins what the
// sidecars found and measured, and compares the ranks. It keeps totals, never spans, so a folded run and an unfolded one
// give the same answers.
//
// Each span goes to process.add. Then summarize makes a Run of each run's processes, with one call
// for each part. A new finding across ranks belongs in package waits (see causes.go there), and a new kind of partial
// data is an entry in gaps.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
// The JSON keys of its types are public, and docs/reference.md lists them.
package report

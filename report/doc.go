// Package report adds up saved spans by line, function, variable, device and rank. It also merges the
// findings and measurements of all sidecars, and compares the ranks. It keeps only totals and no spans,
// so it gives the same answers whether or not a run's events were folded into sums.
//
// Each span goes to process.add. Then summarize makes a Run of each run's processes, with one call
// for each part. A new finding across ranks belongs in package waits (see causes.go there).
// A new reason why data can be missing belongs in the list named gaps, in partial.go.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
// The JSON keys of its types are public, and docs/reference.md lists them.
package report

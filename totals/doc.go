// Package totals adds every event up by site, whether or not it becomes a span. The sums that are sent
// as spans, and the metrics, both come from these totals.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package totals

// Package metrics turns the series of package totals into OTLP metrics: it bounds their number,
// gives them exemplars, and copies them for the goroutine that sends.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package metrics

// Package metrics turns the series of package totals into OTLP metrics: it limits the number of series,
// adds exemplars, and makes a copy for the goroutine that sends the metrics.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package metrics

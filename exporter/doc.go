// Package exporter takes finished spans to an OTLP collector, to a file, or to both. It knows
// nothing of OpenMP, and is not a public API.
//
// The caller's goroutine encodes spans into batches. One more goroutine, the router, does all
// work on disk and starts the uploads. What the collector cannot take at once waits in memory, and
// then in the spool. The caller may wait for the disk, for a bounded time. It waits for the collector
// only while memory is full and the collector is quicker than the spool would be. Metrics go their
// own way, through memory only.
package exporter

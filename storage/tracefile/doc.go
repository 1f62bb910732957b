// Package tracefile streams spans out of OTLP JSON files: omptel's trace and spool files, the
// collector's file exporter's, and downloads from Jaeger's /api/v3/traces.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package tracefile

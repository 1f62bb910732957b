// Package saved reads omptel's spans back from trace files: each once, without the spans of
// other tracers, and with names that are safe to print.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package saved

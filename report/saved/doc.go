// Package saved reads omptel's spans back from trace files. It drops duplicates and the spans of
// other tracers, and makes names safe to print.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package saved

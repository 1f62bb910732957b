// Package analysis finds wasted copies and allocations. Each kind of waste has a detector in a file
// of its own. A detector sees every event, whether or not it becomes a span, and uses bounded memory.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package analysis

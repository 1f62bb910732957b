// Package totals adds every event up by site, whether or not it becomes a span. Nothing else in
// the sidecar adds up.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package totals

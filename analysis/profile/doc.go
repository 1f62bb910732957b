// Package profile measures what the totals for each source line do not show: the time in host code
// between two lines, the tree of application spans, the times of steps, and the lines at which a
// step could begin. It sees every event, so its figures are the same whether or not events are folded.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
// The JSON form of a Profile is stored in traces, and docs/reference.md describes it.
package profile

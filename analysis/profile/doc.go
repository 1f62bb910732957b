// Package profile measures what sums by site cannot tell: the host's time between sites, the tree
// of application spans, the times of steps, and which lines would make a good step. It sees every
// event, so folding changes nothing in it.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
// The JSON form of a Profile is stored in traces, and docs/reference.md describes it.
package profile

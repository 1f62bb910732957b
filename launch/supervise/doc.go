// Package supervise runs a program as its parent, and links that parent to the sidecars that are
// started below it. The parent passes on signals, tells a sidecar how its program died, and
// waits for the sidecars, so that a job or container does not end before its spans are sent.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package supervise

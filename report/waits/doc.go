// Package waits sets the processes of a run against one another: who waits for whom and why, who talks to
// whom, what died first, what hangs, and how far the hosts' clocks differ.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
// The JSON keys of its types are public, and docs/reference.md lists them.
package waits

// Package waits compares the processes of a run. It works out which ranks wait for which and why, which
// exchange messages, which process died first, where the run hangs, and how far the hosts' clocks differ.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
// The JSON keys of its types are public, and docs/reference.md lists them.
package waits

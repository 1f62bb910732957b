// Package sidecar is the sidecar: it wires the stages for one traced process, and runs them from
// the process's start to its end.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package sidecar

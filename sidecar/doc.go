// Package sidecar is the helper process that runs beside each traced process. It connects the stages,
// and runs them from that process's start to its end.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package sidecar

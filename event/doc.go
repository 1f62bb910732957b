// Package event is the vocabulary that the stages share: regions, operations, MPI calls, scopes
// and sites, and the name of each kind.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package event

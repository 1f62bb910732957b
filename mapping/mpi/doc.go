// Package mpi decodes the records of the MPI libraries into calls, and numbers their messages.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package mpi

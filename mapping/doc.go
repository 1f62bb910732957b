// Package mapping hands each record to its decoder. The decoders, in the folders below, turn
// records into whole events.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package mapping

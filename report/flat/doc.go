// Package flat writes a run as CSV tables, with one row for each thing and plain numbers in seconds
// and bytes, for pandas and spreadsheets.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
// The tables' columns are public.
package flat

// Package view lays a report out for people, as text or as a web page with the same tables.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package view

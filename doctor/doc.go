// Package doctor finds out whether tracing would work here, and what to do if not. It writes no
// file, and never runs the program.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package doctor

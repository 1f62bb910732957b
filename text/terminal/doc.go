// Package terminal makes text from outside, such as paths, span names and servers' messages,
// safe to show on a terminal.
//
// The package is a part of the omptel program, not a public API.
package terminal

// Package program finds out which shared libraries a program would load or has loaded, and which
// symbols they have.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package program

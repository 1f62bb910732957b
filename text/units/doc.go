// Package units writes quantities for people: three significant digits, and powers of 1,000.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package units

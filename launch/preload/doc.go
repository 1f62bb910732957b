// Package preload decides which of omptel's libraries a command needs.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package preload

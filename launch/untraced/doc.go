// Package untraced names the cause when a part of a program is not traced. The sidecar and
// `omptel run` ask it at the end and `omptel doctor` beforehand, so all three say the same.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package untraced

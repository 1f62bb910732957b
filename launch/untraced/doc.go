// Package untraced names the cause when a part of a program is not traced. The sidecar and
// `omptel run` use it after a run and `omptel doctor` uses it beforehand, so all three give the same message.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package untraced

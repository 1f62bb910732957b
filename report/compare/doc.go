// Package compare says what changed between two runs. It works on their reports, so it takes any
// format that the report does.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
// The JSON keys of its types are public, and docs/reference.md lists them.
package compare

// Package launchers tests that the ranks of a launch find their numbers and one run id. It is not
// a public API.
package launchers

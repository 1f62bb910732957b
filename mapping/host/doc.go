// Package host decodes the records of the host's parallel regions into scopes.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package host

// Package jaeger finds and downloads all traces of one run from Jaeger's query service.
//
// As of Jaeger 2.12, /api/v3/traces cannot search by tag. The UI's /api/traces can, but it rounds
// times to microseconds, so it only finds the ids. Neither has pages or says that it left traces
// out: see search.go.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package jaeger

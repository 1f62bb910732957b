// Package jaeger finds and downloads all traces of one run from Jaeger's query service.
//
// A search only finds the traces' ids, through whichever API the server has: see api.go. Neither API
// has pages or says that it left traces out: see search.go.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package jaeger

// Package jaeger finds and downloads all traces of one run from Jaeger's query service.
//
// Jaeger has two query APIs, and api.go uses whichever the server offers to find the traces' ids. Both
// cut a long list of results short without saying so, and search.go works around that.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package jaeger

// Package offload decodes the records of OMPT's target callbacks into regions and operations.
// Whatever runtimes do against the specification is a named rule in a rules_*.go file.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package offload

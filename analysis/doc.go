// Package analysis holds the detectors, which see every event before any sampling. Each is one
// file, and takes bounded memory.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package analysis

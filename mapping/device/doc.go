// Package device decodes the device's own records, and holds regions back until those have come.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package device

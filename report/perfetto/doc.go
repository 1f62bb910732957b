// Package perfetto writes saved spans as Chrome trace events, which ui.perfetto.dev opens.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package perfetto

// Package keep chooses the events that are sent as whole spans. All others are only added to sums.
//
// An event is kept for one of three reasons:
//
//   - It is among the process's first spans, or the process stays under its span rate.
//   - It is in a regular sample: every 2nd, 4th or 8th step and so on, or a window of time if there are no steps.
//   - It was slow, or it failed.
//
// All kept events are charged to one budget, so no program can send more spans than that budget allows.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package keep

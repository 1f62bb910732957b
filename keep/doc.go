// Package keep chooses the events that are sent as whole spans. All others are only added to sums.
//
// There are three ways to be kept:
//
//   - to be among a process's first spans, or in a process that stays under its rate;
//   - to be in every 2^k-th step, or where there are no steps in a window of time;
//   - to be slow, or to fail.
//
// All three pay from one budget, so no program can make them add up to more than that holds.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package keep

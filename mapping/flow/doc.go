// Package flow reads the loops and branches of a program from its machine code, for x86-64 and aarch64.
//
// The order of events cannot tell a step with an inner loop of 50 passes from 50 steps with output after the
// last. The code can: in the first program there are two loops, and in the second there is one.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package flow

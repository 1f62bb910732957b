// Package awake is the clock for timeouts. It stands still while the process is stopped, as by
// SIGSTOP or a frozen cgroup, so that a job that resumes does not find every timeout expired.
//
// Linux has no such clock, and a frozen cgroup sends no signal. So a goroutine reads the time at
// regular intervals, and takes an unusually long gap between two readings for a stop.
//
// The package is a part of the omptel program, not a public API.
package awake

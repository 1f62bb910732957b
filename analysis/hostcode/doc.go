// Package hostcode says what the host was doing between regions and calls.
//
// It looks up the time of each sample in the process's timeline, and counts the samples that fall into host code.
// It also finds the long stretches of host code, which may get spans of their own.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package hostcode

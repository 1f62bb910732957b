// Package scope decodes the records of omptel.h into steps, application spans and outside
// parents, and knows which of them each thread is in.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package scope

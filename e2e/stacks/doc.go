// Package stacks tests omptel among the software of real jobs: a threaded BLAS, Python, scripts and
// other tools. It is not a public API.
package stacks

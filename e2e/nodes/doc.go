// Package nodes runs an MPI job across simulated nodes, into a real gateway and Jaeger. It is not a
// public API.
package nodes

// Package annotations decides which variables lead NVTX and Kokkos to omptel's library, which turns
// their ranges into application spans. The library's source is in shim/annotations.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package annotations

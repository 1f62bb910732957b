// Package annotations runs programs that mark their phases with NVTX, Kokkos or ROCTx under
// `omptel run`. NVTX and Kokkos 3.4 are the real libraries. ROCTx and newer Kokkos are imitated.
package annotations

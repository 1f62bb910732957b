// Package shim reads the rings that libomptel.so writes. The C libraries are in the folders
// below it. It is not a public API.
package shim

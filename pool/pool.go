// Package pool reuses memory on the hot path, for one goroutine.
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package pool

// Of keeps values, with their old contents, for another use.
type Of[T any] []*T

// Get returns a value that was put back, or a new one.
func (p *Of[T]) Get() *T {
	last := len(*p) - 1
	if last < 0 {
		return new(T)
	}
	value := (*p)[last]
	*p = (*p)[:last]
	return value
}

// Put takes a value back.
func (p *Of[T]) Put(value *T) { *p = append(*p, value) }

// Extend lengthens a slice by one element, which keeps its old contents, and returns that.
func Extend[T any](slice *[]T) *T {
	last := len(*slice)
	if last < cap(*slice) {
		*slice = (*slice)[:last+1]
	} else {
		var zero T
		*slice = append(*slice, zero)
	}
	return &(*slice)[last]
}

// At returns an element of a table that grows on demand. The pointer lasts until it grows again.
func At[T any](table *[]T, index int) *T {
	if index >= len(*table) {
		*table = append(*table, make([]T, index+1-len(*table))...)
	}
	return &(*table)[index]
}

package saved

// Window runs from the first start to the last end of some spans, in nanoseconds since the Unix
// epoch. The zero Window has no span.
type Window struct{ Start, End int64 }

// Join returns the window around both.
func (w Window) Join(other Window) Window {
	switch {
	case w == Window{}:
		return other
	case other == Window{}:
		return w
	}
	return Window{min(w.Start, other.Start), max(w.End, other.End)}
}

// Length returns nanoseconds.
func (w Window) Length() int64 { return w.End - w.Start }

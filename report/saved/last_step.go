package saved

// EndsSteps says whether the span is that of MPI_Finalize. The last step's span lasts until the process
// exits, but its time counts only up to that call, or it would always be the slowest.
func (s *Span) EndsSteps() bool { return s.MPIOperation == "MPI_Finalize" }

// CutAt returns the window up to a time within it. Any other time leaves it as it is.
func (w Window) CutAt(time int64) Window {
	if w.Start <= time && time < w.End {
		w.End = time
	}
	return w
}

package event

// Point is one construct or call at one site. Equal points are equal pointers.
type Point struct {
	// Name is a region's or an operation's Kind, an MPI function, or Paused.
	Name string
	Site *Site
	// Number counts the points of a process from 1.
	Number int
	// Encloses says that the time at this point is host code: it is a parallel region or a pause.
	Encloses bool
}

// Paused names the point that stands for the time when nothing was recorded.
const Paused = "paused"

// Stretch is a part of a process's time that belongs to one thing. Each begins where the last one
// ended, so together they are the whole run. A stretch may be empty.
type Stretch struct {
	Start, End int64
	// At has the time. It is nil for a gap, which is host code between After and Before.
	At *Point
	// After is nil at the start of the process. Before is what begins at End, if anything does.
	After, Before *Point
	// Times is how often Before begins. It is more than 1 in a sum of a loop's passes.
	Times int64
	// Whole says that it is one gap from end to end, and no sum or piece of gaps.
	Whole bool
	// CanStep says that Before is a region or a call, which could begin the program's steps.
	CanStep bool
}

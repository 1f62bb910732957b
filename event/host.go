package event

import "time"

// SamplePeriod is the CPU time of one thread that one Sample stands for. In a virtual machine, a sample can
// take the thread 50 microseconds.
const SamplePeriod = int64(20 * time.Millisecond)

// Sample says where in the code a thread was at one moment.
type Sample struct {
	Time int64
	// Address numbers the distinct instructions. Whoever took the sample knows its site.
	Address int32
}

// HostCode is an unbroken stretch of host code within one step, or outside all steps.
type HostCode struct {
	Start, End int64
	// Scope is the step or the process.
	Scope *Scope
	// After ran just before it, and Before ended it. They are nil where a step or the process begins or ends.
	After, Before *Point
	// Usual is the mean length of the earlier stretches that followed the same point, or 0 if there were few.
	Usual int64
	// Hottest gives the function with the most samples in the stretch, at its hottest line, and how many samples the
	// function has. The site is empty if no function stands out. It may have to wait for names to be read.
	Hottest func() (site Site, samples int64)
}

// SampleCount is how many samples of host code fell on one site in one part of the timeline.
type SampleCount struct {
	// At, After and Before are as in a Stretch. All are nil for the parts past a limit.
	At, After, Before *Point
	Site              Site
	Samples           int64
}

// Sampled is what sampling has found so far.
type Sampled struct {
	Counts []SampleCount
	// Problem says why there are no samples, or why some are missing.
	Problem string
}

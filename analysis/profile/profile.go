package profile

import "github.com/omptel/omptel/event"

// Profile covers one process from its start. Times are nanoseconds. An index counts from 1, and 0
// stands for none.
type Profile struct {
	// Time is how much of the run it covers. The longest profile replaces all others.
	Time   int64    `json:"time"`
	Files  []string `json:"files,omitempty"`
	Points []Point  `json:"points,omitempty"`
	Host   []Part   `json:"host,omitempty"`
	Spans  []Span   `json:"spans,omitempty"`
	Steps  Steps    `json:"steps,omitzero"`
	// Loops are the points that ran at a steady pace for most of a run that has no steps.
	Loops   []Part  `json:"loops,omitempty"`
	Samples Samples `json:"samples,omitzero"`
}

// Point is one construct or call at one site.
type Point struct {
	// Name is a value of omp.operation or mpi.operation, or Paused.
	Name     string `json:"name"`
	File     int    `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Function string `json:"function,omitempty"`
	Module   string `json:"module,omitempty"`
	Offset   uint64 `json:"offset,omitempty"`
}

// Part is time at one point, or between two. A part with no point is the sum of those past a limit.
type Part struct {
	At     int   `json:"at,omitempty"`
	After  int   `json:"after,omitempty"`
	Before int   `json:"before,omitempty"`
	Count  int64 `json:"count,omitempty"`
	Time   int64 `json:"time,omitempty"`
	// Shortest is the shortest gap of the Count, or the shortest whole parallel region.
	Shortest int64 `json:"shortest,omitempty"`
}

// Paused names the point that stands for the time when nothing was recorded.
const Paused = event.Paused

// Span sums the application spans of one name under one parent, which comes earlier in the list.
// The last five times leave out the spans within it.
type Span struct {
	Name    string `json:"name"`
	Parent  int    `json:"parent,omitempty"`
	Count   int64  `json:"count"`
	Time    int64  `json:"time"`
	Kernels int64  `json:"kernels,omitempty"`
	Copies  int64  `json:"copies,omitempty"`
	Runtime int64  `json:"runtime,omitempty"`
	MPI     int64  `json:"mpi,omitempty"`
	// Polling is the waiting between polls, in loops that ended here. They may have begun outside.
	Polling int64 `json:"polling,omitempty"`
}

// Steps describes the times of the steps that have ended.
type Steps struct {
	Count  int64 `json:"count"`
	Median int64 `json:"median"`
	Mean   int64 `json:"mean"`
	// Spread is the interquartile range.
	Spread int64 `json:"spread"`
	// Slowest has the slow steps, the slowest first, as far as there is space. It has at least three.
	Slowest []SlowStep `json:"slowest"`
	// SlowCount is how many steps took SlowFactor times the median.
	SlowCount int64 `json:"slow_count,omitempty"`
	// Each has the times of single steps, and is only in a process's last profile. They are all the steps, or
	// if those are more than MaxTimedSteps, the slow ones. For each there are two varints: by how much its
	// number exceeds the one before, and by how much its time exceeds the median.
	Each []byte `json:"each,omitempty"`
	// Times has the mean time of each Stride steps, in order, from the one numbered First.
	Times  []int64 `json:"times"`
	Stride int64   `json:"stride"`
	First  uint64  `json:"first"`
	// Source and Loop are those of event.StepOrigin, and At is the point that has its site.
	Source string `json:"source,omitempty"`
	Loop   int    `json:"loop,omitempty"`
	At     int    `json:"at,omitempty"`
}

// SlowStep is a step, and the parts that took longer in it than in the others, by how much.
type SlowStep struct {
	Step  uint64 `json:"step"`
	Time  int64  `json:"time"`
	Extra []Part `json:"extra,omitempty"`
}

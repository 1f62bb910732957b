package compare

import (
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

// Pair is one value of each run.
type Pair[T any] struct {
	Before T `json:"before"`
	After  T `json:"after"`
}

// Comparison has its lists in the order of their changes, the largest first, up or down.
type Comparison struct {
	// Sides has all the runs, and Runs those with the median wall time, which the lists are about.
	Sides    Pair[[]*report.Run]   `json:"-"`
	Runs     Pair[Run]             `json:"runs"`
	WallTime Pair[report.Duration] `json:"wall_seconds"`
	// Change is that of the wall time, had the earlier run made as many steps as the later.
	Change  report.Duration `json:"change_seconds"`
	SpeedUp float64         `json:"speedup"`
	// Efficiency is the speed-up over the growth in ranks.
	Efficiency float64 `json:"efficiency"`
	// Spread is the largest change that the steps of two single runs make likely to be noise. It is nil
	// if a run has too few steps, or if there is a Test, which then says what is noise.
	Spread *report.Duration `json:"noise_seconds,omitempty"`
	Test   *Test            `json:"test,omitempty"`
	Noise  bool             `json:"noise"`

	SameRun           bool `json:"same_run"`
	DifferentPrograms bool `json:"different_programs"`
	// StarvedDifferently says that waiting for cores may explain a change in time.
	StarvedDifferently bool `json:"starved_differently"`

	// Totals goes by the keys of the Measures.
	Totals map[string]Total `json:"totals"`

	Activities []Named  `json:"activities"`
	Functions  []Line   `json:"functions"`
	Callers    []Named  `json:"callers"`
	Lines      []Line   `json:"lines"`
	Host       []Host   `json:"host"`
	Variables  []Named  `json:"variables"`
	MPI        []Named  `json:"mpi"`
	Findings   Findings `json:"findings"`
}

// Test is the U test of the wall times, where a side has several runs.
type Test struct {
	Runs Pair[int] `json:"runs"`
	// P is how likely chance alone would set the sides so far apart. It allows for steps, as Change does.
	P float64 `json:"p"`
	// wallTimesDiffer does not allow for steps, since a gate does not.
	wallTimesDiffer bool
}

// HasEnoughRuns says whether the test could find a change at all.
func (t *Test) HasEnoughRuns() bool { return min(t.Runs.Before, t.Runs.After) >= FewestRuns }

// Run tells one run from the other.
type Run struct {
	ID       string          `json:"id"`
	Service  string          `json:"service"`
	Start    time.Time       `json:"start"`
	Ranks    int64           `json:"ranks"` // all that ran, or 1 for a program without ranks
	Steps    int64           `json:"steps"`
	CoreWait report.Duration `json:"core_wait_seconds"`
	Partial  []string        `json:"partial"`
	// Unfinished says that a process failed, hung or has not ended.
	Unfinished bool        `json:"unfinished"`
	Report     *report.Run `json:"-"`
}

// Difference has means over the ranks, so that the changes add up to that of the wall time.
type Difference struct {
	Pair[report.Duration]
	// Change allows for the numbers of steps, as Comparison.Change does.
	Change report.Duration `json:"change"`
	Calls  Pair[int64]     `json:"calls,omitzero"`
	Bytes  Pair[int64]     `json:"bytes,omitzero"`
}

func (d *Difference) add(other Difference) {
	*d = Difference{
		Pair[report.Duration]{d.Before + other.Before, d.After + other.After}, d.Change + other.Change,
		Pair[int64]{d.Calls.Before + other.Calls.Before, d.Calls.After + other.Calls.After},
		Pair[int64]{d.Bytes.Before + other.Bytes.Before, d.Bytes.After + other.Bytes.After},
	}
}

// excused is the part of the difference that the numbers of steps explain.
func (d Difference) excused() report.Duration { return d.After - d.Before - d.Change }

func (d Difference) size() report.Duration { return max(d.Change, -d.Change) }

// Named is an activity, a variable or an MPI call.
type Named struct {
	Name string `json:"name"`
	Difference
}

// Line is a line or a function. Its site is the later run's, if that has it.
type Line struct {
	saved.Site
	Construct string `json:"construct,omitempty"`
	// Was is the earlier run's site, if that differs.
	Was *saved.Site `json:"was,omitempty"`
	Difference
	// Parts splits a line's difference by activity.
	Parts []Named `json:"parts,omitempty"`
}

// Host is a part of the time outside offload and MPI.
type Host struct {
	Kind string `json:"kind"`
	saved.Site
	From *report.Mark `json:"from,omitempty"`
	To   *report.Mark `json:"to,omitempty"`
	Difference
	Part report.HostPart `json:"-"`
}

// Findings are those that only one of the runs has.
type Findings struct {
	New  []report.Finding `json:"new"`
	Gone []report.Finding `json:"gone"`
}

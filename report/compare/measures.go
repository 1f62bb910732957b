package compare

// This file has the counts and sizes that a gate can judge. Unlike times, they have no noise.

import (
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/text/units"
)

// Measure is a total of a whole run.
type Measure struct {
	// Key is its name in --fail-above and in the JSON, and Noun its name in a sentence.
	Key, Noun string
	Format    func(int64) string
	ofRun     func(*report.Run) int64
	ofLine    func(*report.Line) int64
	// unaffectedBy is the kind of partial data that leaves the measure whole.
	unaffectedBy string
}

// Measures are in the order in which a comparison shows them.
var Measures = []Measure{
	{
		"copied", "bytes copied", units.Bytes,
		func(r *report.Run) int64 { return r.Total.Transfers().Bytes },
		func(l *report.Line) int64 { return l.Transfers().Bytes }, "MPI calls",
	},
	{
		"launches", "kernel launches", units.Count,
		func(r *report.Run) int64 { return r.Total.Kernels.Count },
		func(l *report.Line) int64 { return l.Kernels.Count }, "MPI calls",
	},
	{"messages", "messages sent", units.Count, messagesOfRun, messagesOfLine, "offload"},
	{
		"memory", "peak device memory", units.Bytes,
		func(r *report.Run) int64 { return r.PeakDeviceBytes },
		func(l *report.Line) int64 { return l.Allocations.Bytes }, "MPI calls",
	},
}

func messagesOfRun(run *report.Run) (count int64) {
	for _, size := range run.MessageSizes {
		count += size.Count
	}
	return count
}

func messagesOfLine(line *report.Line) int64 {
	call := strings.ToLower(line.Construct)
	if strings.HasPrefix(call, "mpi_start") || strings.Contains(call, "send") && !strings.HasSuffix(call, "_init") {
		return line.MPI.Count
	}
	return 0
}

// Total is one measure of both sides: a sum over the ranks, or for memory the largest peak.
type Total struct {
	Pair[int64]
	// GrewMost is the line on which the total grew most, if it grew.
	GrewMost *report.Mark `json:"grew_most,omitempty"`
}

func (c *comparer) compareTotals() {
	c.Totals = map[string]Total{}
	for _, m := range Measures {
		total := Total{Pair: Pair[int64]{m.ofRun(median(c.Sides.Before, m.ofRun)), m.ofRun(median(c.Sides.After, m.ofRun))}}
		var most int64
		for _, line := range c.pairedLines {
			if growth := m.ofLine(line.After) - m.ofLine(line.Before); growth > most && total.After > total.Before {
				most, total.GrewMost = growth, &report.Mark{Site: line.After.Site, Construct: line.After.Construct}
			}
		}
		c.Totals[m.Key] = total
	}
}

package compare

// This file has the counts and sizes that a gate can judge. Unlike times, they have no noise.

import (
	"slices"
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
	ofLine    func(*report.Run, *report.Line) int64
	// unaffectedBy is the kind of partial data that leaves the measure whole.
	unaffectedBy string
}

// Measures are in the order in which a comparison shows them.
var Measures = []Measure{
	{
		"copied", "bytes copied", units.Bytes,
		func(r *report.Run) int64 { return r.Total.Transfers().Bytes },
		func(_ *report.Run, l *report.Line) int64 { return l.Transfers().Bytes }, "MPI calls",
	},
	{
		"launches", "kernel launches", units.Count,
		func(r *report.Run) int64 { return r.Total.Kernels.Count },
		func(_ *report.Run, l *report.Line) int64 { return l.Kernels.Count }, "MPI calls",
	},
	{"messages", "messages sent", units.Count, messagesOfRun, messagesOfLine, "offload"},
	{
		"mpi_bytes", "bytes of MPI calls", units.Bytes,
		func(r *report.Run) int64 { return r.Total.MPI.Bytes },
		func(_ *report.Run, l *report.Line) int64 { return l.MPI.Bytes }, "offload",
	},
	{
		"memory", "peak device memory", units.Bytes,
		func(r *report.Run) int64 { return r.PeakDeviceBytes },
		heldAtPeak, "MPI calls",
	},
}

func messagesOfRun(run *report.Run) (count int64) {
	for _, size := range run.MessageSizes {
		count += size.Count
	}
	return count
}

func messagesOfLine(_ *report.Run, line *report.Line) int64 {
	call := strings.ToLower(line.Construct)
	if strings.HasPrefix(call, "mpi_start") || strings.Contains(call, "send") && !strings.HasSuffix(call, "_init") {
		return line.MPI.Count
	}
	return 0
}

// heldAtPeak is what a line's allocations held at the run's peak. Older files do not say, and there the
// bytes that the line allocates each time it runs stand in.
func heldAtPeak(run *report.Run, line *report.Line) (bytes int64) {
	at := slices.IndexFunc(run.Devices, func(d report.Device) bool { return d.PeakDeviceBytes == run.PeakDeviceBytes })
	if at < 0 || len(run.Devices[at].PeakHolders) == 0 {
		return line.Allocations.Bytes / max(1, line.Calls)
	}
	for _, holder := range run.Devices[at].PeakHolders {
		if holder.Line == line.Line && holder.Offset == line.Offset && run.FileOf(holder.Site) == run.FileOf(line.Site) {
			bytes += holder.Bytes
		}
	}
	return bytes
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
			if growth := m.ofLine(c.after, line.After) - m.ofLine(c.before, line.Before); growth > most && total.After > total.Before {
				most, total.GrewMost = growth, &report.Mark{Site: line.After.Site, Construct: line.After.Construct}
			}
		}
		c.Totals[m.Key] = total
	}
}

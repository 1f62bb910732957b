package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

// Picture is one run's timeline, as timeline.js takes it. Times are nanoseconds from the run's start.
type Picture struct {
	Length int64   `json:"length"`
	Rows   []Row   `json:"rows"`
	Labels []Label `json:"labels"`
	// Averaged counts the operations that are only in the Shares.
	Averaged int64 `json:"-"`
}

// Label is what some spans have in common.
type Label struct {
	Name  string `json:"name"`
	Layer layer  `json:"layer"`
	// Subject is a variable, a kernel, an MPI call or an application span, as the report's tables name it.
	Subject string     `json:"-"`
	Site    saved.Site `json:"-"`
}

// Row is one process.
type Row struct {
	Name    string `json:"name"`
	Start   int64  `json:"start"`
	End     int64  `json:"end"`
	Failure string `json:"failure,omitempty"`
	// Spans has five numbers for each: the time since the last one's start, its length, the part of
	// that in which it was idle, its label, and its bytes or the number of its step.
	Spans []int64 `json:"spans"`
	// Shares has a byte for each bin of each layer: 255 if the layer fills the bin.
	Shares   [painted][]byte `json:"shares"`
	BinStart int64           `json:"binStart"`
	BinWidth int64           `json:"binWidth"`
}

// Pictures returns each run's timeline by its id. The offsets are added to their processes' times.
func (b *Builder) Pictures(offsets map[*saved.Process]int64) map[string]*Picture {
	if b.kept > spanBudget {
		b.prune()
	}
	windows := map[string]saved.Window{}
	maps.DeleteFunc(b.rows, func(_ *saved.Process, r *row) bool { return r.window == saved.Window{} })
	for process, r := range b.rows {
		offset := offsets[process]
		windows[process.Run] = windows[process.Run].Join(saved.Window{Start: r.window.Start + offset, End: r.window.End + offset})
	}
	pictures, labels := map[string]*Picture{}, map[labelKey]int64{}
	for _, process := range slices.SortedFunc(maps.Keys(b.rows), (*saved.Process).Compare) {
		if pictures[process.Run] == nil {
			pictures[process.Run] = &Picture{Length: max(1, windows[process.Run].Length()), Labels: []Label{}}
			clear(labels)
		}
		picture, r := pictures[process.Run], b.rows[process]
		origin := windows[process.Run].Start - offsets[process]
		drawn := Row{Name: nameOf(process), Start: r.window.Start - origin, End: r.window.End - origin, Failure: r.failure}
		items := r.items
		for i := range items {
			if items[i].layer == steps {
				items[i].Window = items[i].CutAt(r.stepsEnd)
			}
		}
		if !r.ended && r.open.name != "" { // else the call has a span of its own
			items = append(items, r.open)
		}
		drawn.Spans = picture.encode(items, origin, labels)
		drawn.setShares(r, origin, b.binLimit())
		picture.Rows = append(picture.Rows, drawn)
		picture.Averaged += r.averaged
	}
	return pictures
}

func nameOf(process *saved.Process) string {
	if process.Rank == saved.None {
		return fmt.Sprintf("pid %d", process.PID)
	}
	return saved.RankName(process.Rank, process.World)
}

// labelKey is a label before its kernel's name has been made readable.
type labelKey struct {
	Label
	// onlyLaunches says that the device has timed the kernels, so that the host's span is only their launch.
	onlyLaunches bool
}

func (k labelKey) readable() Label {
	if k.Layer != submits && k.Layer != kernels {
		return k.Label
	}
	k.Subject = report.KernelName(k.Subject, k.Site)
	k.Name = strings.TrimSpace("kernel " + k.Subject)
	if k.onlyLaunches {
		k.Name = "launch of " + k.Name
	}
	return k.Label
}

// encode puts a span before those that it encloses.
func (p *Picture) encode(items []item, origin int64, labels map[labelKey]int64) []int64 {
	slices.SortFunc(items, func(a, b item) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End), cmp.Compare(b.layer, a.layer))
	})
	timed := slices.ContainsFunc(items, func(it item) bool { return it.layer == kernels })
	numbers, last := make([]int64, 0, 5*len(items)), origin
	for _, it := range items {
		key := labelKey{Label{it.name, it.layer, it.subject, it.site}, timed && it.layer == submits}
		if _, known := labels[key]; !known {
			labels[key], p.Labels = int64(len(p.Labels)), append(p.Labels, key.readable())
		}
		numbers, last = append(numbers, it.Start-last, it.Length(), max(0, it.Length()-it.time), labels[key], it.amount), it.Start
	}
	return numbers
}

func (drawn *Row) setShares(r *row, origin int64, limit int) {
	b := &r.bins
	if len(b.cells) == 0 {
		return
	}
	b.cover(b.first<<b.shift, b.first<<b.shift, limit) // rows that came later have lowered the limit
	drawn.BinStart, drawn.BinWidth = b.first<<b.shift-origin, 1<<b.shift
	for i, cell := range b.cells {
		start := drawn.BinStart + int64(i)*drawn.BinWidth
		lived := max(1, min(start+drawn.BinWidth, drawn.End)-max(start, drawn.Start))
		for layer, time := range cell {
			if share := byte(math.Round(255 * min(1, time/float64(lived)))); share > 0 {
				if drawn.Shares[layer] == nil {
					drawn.Shares[layer] = make([]byte, len(b.cells))
				}
				drawn.Shares[layer][i] = share
			}
		}
	}
}

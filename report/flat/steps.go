package flat

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// stepTable has a row for each step of each process. Steps that were folded share a row, with their mean time.
type stepTable map[*saved.Process]*processSteps

type processSteps struct {
	kept []keptStep
	end  int64 // when the last step ended, if its span goes on
	// measured has the mean times of all steps, in stretches.
	measured profile.Profile
}

type keptStep struct {
	saved.Window
	number int64
}

func (t stepTable) Add(span *saved.Span) {
	if t[span.Process] == nil {
		t[span.Process] = &processSteps{}
	}
	switch p := t[span.Process]; {
	case span.Role == spans.RoleStep && !span.Folded:
		p.kept = append(p.kept, keptStep{span.Window, span.Int(spans.KeyStep)})
	case span.EndsSteps():
		p.end = span.Start
	case span.Role == spans.RoleProcess, span.Role == spans.RoleProfile:
		var stored profile.Profile
		if json.Unmarshal([]byte(span.Text(spans.KeyProfile)), &stored) == nil && stored.Time > p.measured.Time {
			p.measured = profile.Profile{Time: stored.Time, Steps: stored.Steps}
		}
	}
}

// settle must follow the last span.
func (t stepTable) settle() {
	for _, p := range t {
		slices.SortFunc(p.kept, func(a, b keptStep) int { return cmp.Compare(a.Start, b.Start) })
		if last := len(p.kept) - 1; last >= 0 {
			p.kept[last].Window = p.kept[last].CutAt(p.end)
		}
	}
}

// at returns the number of the step that was running at a time, or saved.None.
func (p *processSteps) at(time int64) int64 {
	later, _ := slices.BinarySearchFunc(p.kept, time+1, func(step keptStep, time int64) int { return cmp.Compare(step.Start, time) })
	if later > 0 && time < p.kept[later-1].End {
		return p.kept[later-1].number
	}
	return saved.None
}

type stepRow struct {
	step, count int64
	time        report.Duration // of one step
	folded      bool
}

// rows gives each step whose time is known a row of its own, and then one for the rest of each stretch.
func (p *processSteps) rows() (rows []stepRow) {
	measured, known := &p.measured.Steps, map[int64]int64{}
	for _, slow := range measured.Slowest {
		known[int64(slow.Step)] = slow.Time
	}
	for step, time := range measured.Timed() {
		known[int64(step)] = time
	}
	for _, step := range p.kept {
		known[step.number] = step.Length()
	}
	for step, time := range known {
		rows = append(rows, stepRow{step, 1, report.Duration(time), false})
	}
	byStep := func(a, b stepRow) int { return cmp.Compare(a.step, b.step) }
	slices.SortFunc(rows, byStep)
	single := slices.Clone(rows)
	for i, mean := range measured.Times {
		first := int64(measured.First) + int64(i)*measured.Stride
		count := min(measured.Stride, measured.Count-int64(i)*measured.Stride)
		rest := stepRow{first, count, report.Duration(mean * count), true}
		for ; len(single) > 0 && single[0].step < first+count; single = single[1:] {
			if one := single[0]; one.step >= first {
				rest.count, rest.time = rest.count-1, rest.time-one.time
				if rest.step == one.step {
					rest.step++
				}
			}
		}
		if rest.count > 0 {
			rest.time = max(0, rest.time) / report.Duration(rest.count)
			rows = append(rows, rest)
		}
	}
	slices.SortFunc(rows, byStep)
	return rows
}

func (t stepTable) Write(w io.Writer) error {
	t.settle()
	rows := newRowWriter(w, "run world rank pid step seconds count folded")
	for _, process := range slices.SortedFunc(maps.Keys(t), (*saved.Process).Compare) {
		for _, row := range t[process].rows() {
			rows.write(process.Run, process.World, optional(process.Rank), process.PID, row.step, row.time, row.count, row.folded)
		}
	}
	return rows.finish()
}

func (stepTable) Close() error { return nil }

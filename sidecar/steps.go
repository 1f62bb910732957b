package sidecar

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
	"github.com/omptel/omptel/totals"
)

// stepWatcher is the mapping.StepWatcher.
type stepWatcher struct {
	*profile.Recorder
	builder   *spans.Builder
	heartbeat *heartbeat
}

func (w stepWatcher) BeginSteps(origin event.StepOrigin, starts []int64) {
	w.Recorder.BeginSteps(origin, starts)
	for i, start := range starts {
		w.heartbeat.noteStep(stepStart{uint64(i + 1), start})
	}
}

func (w stepWatcher) EndSteps(ended int64) {
	w.Recorder.EndSteps(ended)
	w.heartbeat.forgetSteps()
}

func (w stepWatcher) UntracedStep(number uint64, start int64, summed bool) {
	if w.Recorder.UntracedStep(number, start, summed); !summed {
		w.heartbeat.noteStep(stepStart{number, start})
	}
}

func (w stepWatcher) RepeatedUntracedSteps(first uint64, lengths []int64) {
	w.RepeatedSteps(first, lengths)
	w.heartbeat.RepeatedSteps(first, lengths)
}

func (w stepWatcher) EvenSteps(first uint64, count, time int64) {
	w.Recorder.EvenSteps(first, count, time)
	w.heartbeat.begun = first + uint64(count) - 1
}

func (w stepWatcher) SkipToStep(number uint64, start int64) {
	w.Recorder.SkipToStep(number, start)
	w.heartbeat.noteStep(stepStart{number, start})
}

func (w stepWatcher) WantsTraces() bool { return w.builder.WantsStepTraces() }

const likelyLines = 5

// whyNoSteps is for a line in OMPTEL_STEP that never ran. It offers those that ran again and again:
// in the same file the nearest, then the most frequent.
func whyNoSteps(steps *mapping.StepLine, table *totals.Table) string {
	counts := map[*event.Site]int64{}
	for _, e := range table.Entries() {
		if e.Site != nil && e.Site.Line > 0 && e.Kind != event.TargetExitData && e.Shape != totals.OperationShape && e.Shape != totals.PollShape {
			counts[e.Site] += e.Count
		}
	}
	line := fmt.Sprintf("no region or MPI call ran at %s:%d, so there are no steps", steps.File, steps.Line)
	if len(counts) == 0 {
		return line + "; no line is known at all, so compile with -g"
	}
	distance := func(site *event.Site) int {
		if counts[site] == 1 {
			return math.MaxInt
		} else if !steps.HasFileOf(site) {
			return math.MaxInt - 1
		}
		return max(site.Line-steps.Line, steps.Line-site.Line)
	}
	sites := slices.SortedFunc(maps.Keys(counts), func(a, b *event.Site) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(counts[b], counts[a]), cmp.Compare(a.Line, b.Line))
	})
	var offers []string
	for _, site := range sites[:min(len(sites), likelyLines)] {
		offers = append(offers, fmt.Sprintf("%s:%d (%s)", path.Base(site.File), site.Line, units.Plural(counts[site], "time", "times")))
	}
	return line + "; regions or calls did run at " + strings.Join(offers, ", ")
}

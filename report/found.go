package report

// This file sums what each process found in itself.

import (
	"cmp"
	"fmt"
	"time"

	"github.com/omptel/omptel/report/format1"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/units"
	"github.com/omptel/omptel/spans"
)

type findingKey struct {
	kind     string
	site     saved.Site
	variable string
}

// found is a finding in one process.
type found struct {
	Total
}

// addLeak sums, since a leak has a span for each device.
func (p *process) addLeak(span *saved.Span) {
	f := entry(p.found, findingKey{Leak, span.Site, span.Variable})
	f.Total = f.plus(Total{Count: span.Int(spans.KeyLeakCount), Bytes: span.Int(spans.KeyLeakBytes)})
}

// inferFound stands in for the finding spans that format 1 lacks.
func (p *process) inferFound() {
	activities := make([]format1.Activity, 0, len(p.tallies))
	for a, t := range p.tallies {
		activities = append(activities, format1.Activity{
			Item: format1.Item{Site: a.site, Variable: a.variable}, Operation: a.operation, Window: t.window, Detail: t.format1,
			Total: format1.Total{Count: t.Count, Bytes: t.Bytes, Time: time.Duration(p.cost(a, t.Total).Time)},
		})
	}
	repeated, small := format1.Findings(activities)
	for kind, totals := range map[string]map[format1.Item]format1.Total{RepeatedMapping: repeated, SmallTransfers: small} {
		for item, total := range totals {
			p.found[findingKey{kind, item.Site, item.Variable}] = &found{Total: Total{total.Count, total.Bytes, Duration(total.Time)}}
		}
	}
}

func sumFound(processes []*process) []Finding {
	sums := map[findingKey]*Finding{}
	for _, p := range processes {
		if p.Format == 1 {
			p.inferFound()
		}
		for key, one := range p.found {
			if key.kind == Leak && p.exitCode != 0 { // a failure skips the clean-up
				continue
			}
			sum := entry(sums, key)
			sum.Count, sum.Bytes, sum.Time = sum.Count+one.Count, sum.Bytes+one.Bytes, sum.Time+one.Time
			sum.Processes++
		}
	}
	var all []Finding
	for key, sum := range sums {
		sum.Kind, sum.Site, sum.Variable = key.kind, key.site, key.variable
		sum.explain()
		all = append(all, *sum)
	}
	return all
}

func (f *Finding) explain() {
	subject := cmp.Or(f.Variable, "the data")
	switch f.Kind {
	case Leak:
		f.Evidence = fmt.Sprintf("%s in %s never freed", units.Bytes(f.Bytes), units.Plural(f.Count, "allocation", "allocations"))
		f.Advice = fmt.Sprintf("Free %s after its last use, with `target exit data` if it was mapped or `omp_target_free` if it was allocated.", subject)
	case RepeatedMapping:
		f.Evidence = fmt.Sprintf("Allocated, copied and freed %s times, moving %s", units.Count(f.Count), units.Bytes(f.Bytes))
		f.Advice = fmt.Sprintf("Map %s once, in a `target data` region around the loop, and use `target update` where the other side needs new values.", subject)
	case SmallTransfers:
		f.Evidence = fmt.Sprintf("%s copies of %s on average", units.Count(f.Count), units.Bytes(f.Bytes/f.Count))
		f.Advice = fmt.Sprintf("Move %s in a few large copies, or leave it on the device: a copy this small is all latency.", subject)
	}
	if f.Processes > 1 {
		f.Evidence += fmt.Sprintf(", over %s processes", units.Count(f.Processes))
	}
	f.Evidence += "."
}

package waits

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// Use is the calls on a wrapper's line that one caller makes, summed over the ranks.
type Use struct {
	saved.Site
	Operation string     `json:"operation"`
	Caller    saved.Site `json:"caller,omitzero"`
	// After is the Caller too. In files from before there were call paths, it is the site that ran before.
	After   saved.Site `json:"after"`
	Count   int64      `json:"count"`
	Bytes   int64      `json:"bytes"`
	Seconds float64    `json:"seconds"`
}

func useOf(span *saved.Span) Use {
	const after = spans.KeyUseAfter
	return Use{
		Site: span.Site, Operation: span.Text(spans.KeyUseOperation),
		After: saved.Site{
			File: span.Text(after + spans.KeyFile), Line: span.Int(after + spans.KeyLine), Function: span.Text(after + spans.KeyFunction),
			Module: span.Text(after + spans.KeyModule), Offset: span.Text(after + spans.KeyModuleOffset),
		},
		Count: span.Int(spans.KeyUseCount), Bytes: span.Int(spans.KeyUseBytes), Seconds: seconds(span.Int(spans.KeyUseDuration)),
	}
}

func sumUses(processes []*process) []Use {
	uses, index := []Use{}, map[Use]int{}
	for _, p := range processes {
		for _, use := range p.uses {
			key := Use{Site: use.Site, Operation: use.Operation, After: use.After}
			at, known := index[key]
			if !known {
				at, index[key], uses = len(uses), len(uses), append(uses, key)
			}
			sum := &uses[at]
			sum.Count, sum.Bytes, sum.Seconds = sum.Count+use.Count, sum.Bytes+use.Bytes, sum.Seconds+use.Seconds
		}
	}
	slices.SortStableFunc(uses, func(a, b Use) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return uses
}

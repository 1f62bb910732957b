package testkit

import (
	"testing"

	"github.com/omptel/omptel/spans"
)

// CheckBudget requires that one process of a few sites kept to a rate of so many spans a second.
func CheckBudget(t testing.TB, all Spans, rate float64) {
	t.Helper()
	const firstSpans, closingSpans, sumsInARound = 10_000, 40, 20
	seconds := all.Role(spans.RoleProcess).Only(t).Duration().Seconds()
	sums := len(all.Filter(func(s Span) bool { return s.Attributes.Has(spans.KeyFoldedCount) }))
	if whole := len(all) - sums; whole < firstSpans || float64(whole) > firstSpans+1.2*rate*seconds+closingSpans {
		t.Errorf("%d whole spans were sent in %.1f s", whole, seconds)
	}
	if sums == 0 || float64(sums) > 0.1*rate*seconds+sumsInARound*(2+seconds/4) {
		t.Errorf("%d sums were sent in %.1f s", sums, seconds)
	}
}

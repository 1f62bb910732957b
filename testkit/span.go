package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/spans"
)

// Attributes holds values of type string, int64, float64, bool and []any.
type Attributes map[string]any

// Has says whether the key is present.
func (a Attributes) Has(key string) bool { return a[key] != nil }

// Text returns a string value, or "" if the key has none.
func (a Attributes) Text(key string) string {
	value, _ := a[key].(string)
	return value
}

// Int returns an integer value, or 0 if the key has none.
func (a Attributes) Int(key string) int64 {
	value, _ := a[key].(int64)
	return value
}

// Span is a span as it arrived. Ids are lower-case hex, and Parent is empty for a root.
type Span struct {
	Trace, ID, Parent string
	TraceState        string
	Name              string
	// Start and End are nanoseconds since the Unix epoch.
	Start, End int64
	// Failed says that the status is Error.
	Failed                          bool
	StatusMessage                   string
	Attributes, Resource            Attributes
	Links                           []Link
	DroppedAttributes, DroppedLinks int
	// Size is the length of the span's protobuf encoding.
	Size int
}

// Link points at another span.
type Link struct {
	Trace, ID  string
	Attributes Attributes
}

// Operation returns omp.operation.
func (s Span) Operation() string { return s.Attributes.Text(spans.KeyOperation) }

// Duration returns the time from start to end.
func (s Span) Duration() time.Duration { return time.Duration(s.End - s.Start) }

// Spans is a list of spans. Its methods never change it.
type Spans []Span

// Filter returns the spans for which keep is true.
func (all Spans) Filter(keep func(Span) bool) Spans {
	kept := Spans{}
	for _, s := range all {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

// With returns the spans that have an attribute of this value. An int matches an int64.
func (all Spans) With(key string, value any) Spans {
	if number, ok := value.(int); ok {
		value = int64(number)
	}
	return all.Filter(func(s Span) bool { return s.Attributes[key] == value })
}

// Operation returns the spans with this omp.operation.
func (all Spans) Operation(name string) Spans { return all.With(spans.KeyOperation, name) }

// Role returns the spans with this omptel.role.
func (all Spans) Role(role string) Spans { return all.With(spans.KeyRole, role) }

// Named returns the spans with this name.
func (all Spans) Named(name string) Spans {
	return all.Filter(func(s Span) bool { return s.Name == name })
}

// Children returns the spans directly under a parent.
func (all Spans) Children(parent Span) Spans {
	return all.Filter(func(s Span) bool { return s.Trace == parent.Trace && s.Parent == parent.ID })
}

// Find returns the span with these ids.
func (all Spans) Find(trace, id string) (Span, bool) {
	i := slices.IndexFunc(all, func(s Span) bool { return s.Trace == trace && s.ID == id })
	if i < 0 {
		return Span{}, false
	}
	return all[i], true
}

// Only returns the one span in the list, and fails the test if there are more or none.
func (all Spans) Only(t testing.TB) Span {
	t.Helper()
	if len(all) != 1 {
		t.Fatalf("want one span, got %v", all)
	}
	return all[0]
}

// Unique leaves out the repeats that come of sending a batch again.
func (all Spans) Unique() Spans {
	seen := map[spanKey]bool{}
	return all.Filter(func(s Span) bool {
		repeat := seen[s.key()]
		seen[s.key()] = true
		return !repeat
	})
}

// Traces groups the spans by trace id.
func (all Spans) Traces() map[string]Spans {
	traces := map[string]Spans{}
	for _, s := range all {
		traces[s.Trace] = append(traces[s.Trace], s)
	}
	return traces
}

// Total is how many operations there were, and the sum of their omp.bytes.
type Total struct{ Count, Bytes int64 }

// Totals holds a Total for each omp.operation. Folded spans count in full.
type Totals map[string]Total

func (t Totals) add(operation string, folded, bytes int64) {
	if operation != "" && operation != spans.RoleHost { // host code is in no total
		t[operation] = Total{t[operation].Count + cmp.Or(folded, 1), t[operation].Bytes + bytes}
	}
}

// Totals adds up the spans.
func (all Spans) Totals() Totals {
	totals := Totals{}
	for _, s := range all {
		totals.add(s.Operation(), s.Attributes.Int(spans.KeyFoldedCount), s.Attributes.Int(spans.KeyBytes))
	}
	return totals
}

// String lists the first spans, for a failure's message.
func (all Spans) String() string {
	lines := []string{fmt.Sprintf("%d spans", len(all))}
	for _, s := range all[:min(len(all), 40)] {
		lines = append(lines, fmt.Sprintf("%q %s under %s %v %s", s.Name, s.ID, cmp.Or(s.Parent, "nothing"), s.Attributes, s.StatusMessage))
	}
	return strings.Join(lines, "\n  ")
}

type spanKey struct{ trace, id string }

func (s Span) key() spanKey { return spanKey{s.Trace, s.ID} }

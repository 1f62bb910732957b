package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/spans"
)

const maxTraceBytes = 5_000_000

// Rules are what the spans of every finished launch obey.
type Rules struct {
	// OutsideParents lists the ids of spans that were made elsewhere and need not arrive.
	OutsideParents []string
	// TraceSpans is OMPTEL_TRACE_SPANS, if the test set it.
	TraceSpans int
}

// CheckRules fails the test if the spans break a rule.
func CheckRules(t testing.TB, all Spans, rules Rules) {
	t.Helper()
	if faults := rules.Faults(all); len(faults) > 0 {
		t.Errorf("the spans break the trace rules:\n  %s", strings.Join(faults[:min(len(faults), 20)], "\n  "))
	}
}

// Faults describes each breach once.
func (r Rules) Faults(all Spans) []string {
	if len(all) == 0 {
		return []string{"no span arrived"}
	}
	arrived := map[spanKey]int{}
	for _, s := range all {
		arrived[s.key()]++
	}
	var faults []string
	sends := sendsOf(all)
	for _, s := range all {
		for _, fault := range append(ownFaults(s), r.referenceFaults(s, arrived, sends)...) {
			faults = append(faults, s.Name+": "+fault)
		}
	}
	faults = slices.Concat(faults, r.sizeFaults(all), partedOperations(all))
	slices.Sort(faults)
	return slices.Compact(faults)
}

func ownFaults(s Span) (faults []string) {
	if !validID(s.Trace, 32) || !validID(s.ID, 16) || s.Parent == s.ID || s.Parent != "" && !validID(s.Parent, 16) {
		faults = append(faults, "its ids are not valid")
	}
	if s.End < s.Start {
		faults = append(faults, "it ends before it starts")
	}
	for key, value := range s.Attributes {
		if strings.HasSuffix(key, ".address") && value == "0x0" || key == spans.KeyLine && value == int64(0) {
			faults = append(faults, key+" is null")
		}
	}
	for _, key := range []string{"service.name", "host.name", "process.pid"} {
		if !s.Resource.Has(key) {
			faults = append(faults, "its resource lacks "+key)
		}
	}
	return faults
}

func validID(id string, digits int) bool { return len(id) == digits && strings.Trim(id, "0") != "" }

type sendKey struct {
	trace   string
	message any
}

// sendsOf finds the spans that carry a message's id and have no link for it, as its receive has.
func sendsOf(all Spans) map[sendKey]bool {
	sends := map[sendKey]bool{}
	for _, s := range all {
		id, found := s.Attributes[spans.KeyMPIMessageID]
		if found && !slices.ContainsFunc(s.Links, func(l Link) bool { return l.Attributes[spans.KeyMPIMessageID] == id }) {
			sends[sendKey{s.Trace, id}] = true
		}
	}
	return sends
}

func (r Rules) referenceFaults(s Span, arrived map[spanKey]int, sends map[sendKey]bool) (faults []string) {
	missing := func(trace, id string) bool {
		return arrived[spanKey{trace, id}] == 0 && !slices.Contains(r.OutsideParents, id)
	}
	if arrived[s.key()] > 1 {
		faults = append(faults, "its id arrived more than once")
	}
	if s.Parent != "" && missing(s.Trace, s.Parent) {
		faults = append(faults, "its parent never arrived")
	}
	// A send may have been folded or left out, or have gone to another trace. But if it is here,
	// it is what the link must lead to.
	dangles := func(l Link) bool {
		due := !s.Attributes.Has(spans.KeyMPIOperation) || sends[sendKey{s.Trace, l.Attributes[spans.KeyMPIMessageID]}]
		return due && missing(l.Trace, l.ID)
	}
	if slices.ContainsFunc(s.Links, dangles) {
		faults = append(faults, "it links to a span that never arrived")
	}
	return faults
}

func (r Rules) sizeFaults(all Spans) (faults []string) {
	for id, trace := range all.Traces() {
		size := 0
		for _, s := range trace {
			size += s.Size
		}
		if len(trace) > cmp.Or(r.TraceSpans, 10_000) || size > maxTraceBytes {
			faults = append(faults, fmt.Sprintf("trace %s is too large: %d spans, %d bytes", id, len(trace), size))
		}
	}
	return faults
}

func partedOperations(all Spans) (faults []string) {
	type regionKey struct{ instance, pid, target any }
	traces := map[regionKey]string{}
	for _, s := range all {
		if !s.Attributes.Has(spans.KeyTargetID) {
			continue
		}
		region := regionKey{s.Resource["service.instance.id"], s.Resource["process.pid"], s.Attributes[spans.KeyTargetID]}
		if trace, seen := traces[region]; seen && trace != s.Trace {
			faults = append(faults, s.Name+": its region is spread over several traces")
		}
		traces[region] = s.Trace
	}
	return faults
}

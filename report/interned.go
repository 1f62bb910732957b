package report

import (
	"cmp"
	"strings"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// maxApplicationNames bounds the memory for a run that numbers its spans' names.
const maxApplicationNames = 10_000

// interned holds each activity and name of one run once, so that a thousand ranks share them.
type interned struct {
	activities map[activity]*activity
	names      map[string]string
	marks      map[Mark]*Mark
	paths      map[string]*callPath
}

func newInterned() *interned {
	return &interned{activities: map[activity]*activity{}, names: map[string]string{}, marks: map[Mark]*Mark{}, paths: map[string]*callPath{}}
}

func (in *interned) mark(m Mark) *Mark {
	if in.marks[m] == nil {
		in.marks[m] = &m
	}
	return in.marks[m]
}

func (in *interned) activity(span *saved.Span) *activity {
	key := activity{
		site: span.Site, variable: span.Variable, device: span.Device, direction: span.Direction,
		operation: cmp.Or(span.MPIOperation, span.Operation), kind: span.Kind, mpi: span.MPIOperation != "",
	}
	shared := in.activities[key]
	if shared == nil {
		shared = new(key)
		in.activities[key] = shared
	}
	return shared
}

// applicationName returns the name under which an application span is summed.
func (in *interned) applicationName(span *saved.Span) string {
	name := span.Name
	if span.Folded {
		name = strings.TrimSuffix(name, spans.FoldedSuffix)
	}
	if known, ok := in.names[name]; ok {
		return known
	}
	if len(in.names) == maxApplicationNames {
		return spans.OtherNames
	}
	in.names[name] = name
	return name
}

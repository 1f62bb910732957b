package report

// This file reads the profile that a process's sidecar measured.

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/terminal"
)

// Mark is one construct or call at one site. In a run, equal marks are equal pointers.
type Mark struct {
	saved.Site
	Construct string `json:"construct"`
}

// Key tells one part of a process's time from the others: at a mark, or between two.
type Key struct{ at, after, before *Mark }

type part struct {
	Key
	count          int64
	time, shortest Duration
}

// measured is a profile, with its points shared among the ranks.
type measured struct {
	// stepsAt is what begins a step, or nil.
	stepsAt     *Mark
	covered     Duration
	host, loops []part
	spans       []profile.Span
	steps       profile.Steps
	extras      [][]part // of each of the slowest steps
	samples     hostSamples
}

// addProfile keeps the longest, which includes all others.
func (p *process) addProfile(span *saved.Span) {
	var stored profile.Profile
	if !span.Has(spans.KeyProfile) {
		return
	} else if err := json.Unmarshal([]byte(span.Text(spans.KeyProfile)), &stored); err != nil {
		p.profileWasCut = true
		return
	} else if p.measured != nil && Duration(stored.Time) <= p.measured.covered {
		return
	}
	marks := make([]*Mark, len(stored.Points))
	for i, point := range stored.Points {
		site := saved.Site{
			File: terminal.Printable(numbered(stored.Files, point.File)), Line: int64(max(0, point.Line)),
			Function: terminal.Printable(point.Function), Module: terminal.Printable(point.Module),
		}
		if site.Module != "" {
			site.Offset = fmt.Sprintf("%#x", point.Offset)
		}
		marks[i] = p.shared.mark(Mark{site, constructName(terminal.Printable(point.Name))})
	}
	parts := func(stored []profile.Part) []part {
		all := make([]part, len(stored))
		for i, s := range stored {
			key := Key{numbered(marks, s.At), numbered(marks, s.After), numbered(marks, s.Before)}
			all[i] = part{key, max(0, s.Count), Duration(max(0, s.Time)), Duration(max(0, s.Shortest))}
		}
		return all
	}
	p.measured = &measured{covered: Duration(stored.Time), host: parts(stored.Host), loops: parts(stored.Loops), spans: stored.Spans, steps: stored.Steps}
	p.measured.samples = readSamples(&stored, marks)
	p.measured.stepsAt = numbered(marks, stored.Steps.At)
	for _, slow := range stored.Steps.Slowest {
		p.measured.extras = append(p.measured.extras, parts(slow.Extra))
	}
}

// numbered counts from 1, and gives the zero value for a number outside the list.
func numbered[T any](list []T, number int) (item T) {
	if number > 0 && number <= len(list) {
		return list[number-1]
	}
	return item
}

// constructName writes an operation as the source does.
func constructName(operation string) string {
	if strings.HasPrefix(operation, "MPI_") {
		return operation
	}
	return strings.ReplaceAll(operation, "_", " ")
}

func (p *process) cutProfile() string {
	if !p.profileWasCut || p.measured != nil {
		return ""
	}
	return "has an " + spans.KeyProfile + " attribute that was cut short, so its time in host code cannot be broken down. Raise the limit on the length of attribute values."
}

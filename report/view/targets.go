package view

// This file ties the rows of tables, and findings, to their spans on the timeline.

import (
	"encoding/json"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/timeline"
)

// target stands for the spans that agree with it in every field that it has.
type target struct {
	Place    string `json:"place,omitempty"`
	File     string `json:"file,omitempty"`
	Function string `json:"function,omitempty"`
	// Subject is as in a timeline.Label.
	Subject string `json:"subject,omitempty"`
	Step    *int64 `json:"step,omitempty"`
	// Row is the name of the row to look in first.
	Row string `json:"row,omitempty"`
}

// JSON is empty if the target leads nowhere.
func (t target) JSON() string {
	if t == (target{Row: t.Row}) {
		return ""
	}
	encoded, _ := json.Marshal(t) // Strings and numbers always encode.
	return string(encoded)
}

func (c cell) leadingTo(t target) cell {
	c.Target = t
	return c
}

// siteTarget takes the site of a line, or that of a function or a file, which has no line.
func (v runView) siteTarget(site saved.Site) target {
	file := v.FileOf(site)
	t := target{File: file.File + file.Module, Function: site.Function}
	if site.Line > 0 || site.Offset != "" {
		site.File = file.File
		t.Place = v.shortLocation(site)
	}
	return t
}

func (v runView) subjectTarget(site saved.Site, subject string) target {
	t := v.siteTarget(site)
	t.Subject = subject
	return t
}

func rowOf(rank *int64) string {
	if rank == nil {
		return ""
	}
	return saved.RankName(*rank, "")
}

func stepTarget(step report.SlowStep) target {
	t := target{Step: &step.Step}
	if len(step.Different) > 0 {
		t.Row = rowOf(step.Different[0].Rank)
	}
	return t
}

// findingTarget leads to an incident's first step, and otherwise to the finding's line, or in host code to
// the line that ran before it.
func (v runView) findingTarget(f report.Finding) target {
	if len(f.Steps) > 0 {
		return target{Step: &f.Steps[0], Row: rowOf(f.Rank)}
	}
	t := v.siteTarget(f.Site)
	if f.After != nil {
		t = v.siteTarget(f.After.Site)
	}
	t.Row = rowOf(f.Rank)
	return t
}

// labelTargets describes each of a timeline's labels in the words of a target.
func (v runView) labelTargets(labels []timeline.Label) []target {
	targets := make([]target, len(labels))
	for i, label := range labels {
		targets[i] = v.subjectTarget(label.Site, label.Subject)
	}
	return targets
}

package report

// This file adds up the samples of host code.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/terminal"
)

// Sampled is an estimate of CPU time, summed over threads and processes.
type Sampled struct {
	Samples int64    `json:"samples"`
	Time    Duration `json:"seconds"`
}

func (s *Sampled) add(other Sampled) { s.Samples, s.Time = s.Samples+other.Samples, s.Time+other.Time }

// HostFunction is a function that ran outside offload and MPI. Its site has its hottest line.
type HostFunction struct {
	saved.Site
	Sampled
	Largest
	// Estimated is always set, since the figures come from samples.
	Estimated bool       `json:"estimated"`
	Lines     []HostLine `json:"lines,omitempty"`
}

// HostLine is one of the hottest lines of a HostFunction.
type HostLine struct {
	Line int64 `json:"line"`
	Sampled
}

// functionSamples has functions by their site without a line.
type functionSamples map[saved.Site]*functionSum

type functionSum struct {
	Sampled
	Largest
	lines map[int64]*Sampled
}

// hostSamples is one process's.
type hostSamples struct {
	all       Sampled
	functions functionSamples
	parts     map[Key]functionSamples
	problem   string
}

func readSamples(stored *profile.Profile, marks []*Mark) hostSamples {
	from := &stored.Samples
	// Bounds keep a damaged file from overflowing the sums.
	sampled := func(count int64) Sampled {
		count = min(max(0, count), 1<<32)
		return Sampled{count, Duration(count * min(max(0, from.Period), 1<<30))}
	}
	read := hostSamples{sampled(from.Count), functionSamples{}, map[Key]functionSamples{}, terminal.Printable(from.Problem)}
	sites := make([]saved.Site, len(from.Functions))
	for i, f := range from.Functions {
		sites[i] = saved.Site{File: terminal.Printable(numbered(stored.Files, f.File)), Function: terminal.Printable(f.Name), Module: terminal.Printable(f.Module)}
		sum := read.functions.of(sites[i])
		sum.add(sampled(f.Samples))
		for _, line := range f.Lines {
			entry(sum.lines, max(0, line[0])).add(sampled(line[1]))
		}
	}
	for _, part := range from.Parts {
		in := functionSamples{}
		for _, function := range part.Functions {
			in.of(numbered(sites, int(function[0]))).add(sampled(function[1]))
		}
		read.parts[Key{numbered(marks, part.At), numbered(marks, part.After), numbered(marks, part.Before)}] = in
	}
	return read
}

func (all functionSamples) of(site saved.Site) *functionSum {
	if all[site] == nil {
		all[site] = &functionSum{lines: map[int64]*Sampled{}}
	}
	return all[site]
}

func (all functionSamples) add(p *process, more functionSamples) {
	for site, one := range more {
		sum := all.of(site)
		sum.add(one.Sampled)
		sum.note(p, one.Time)
		for line, sampled := range one.lines {
			entry(sum.lines, line).add(*sampled)
		}
	}
}

func (all functionSamples) sorted() []HostFunction {
	functions := make([]HostFunction, 0, len(all))
	for site, sum := range all {
		f := HostFunction{Site: site, Sampled: sum.Sampled, Largest: sum.Largest, Estimated: true}
		for _, line := range slices.Sorted(maps.Keys(sum.lines)) {
			f.Lines = append(f.Lines, HostLine{line, *sum.lines[line]})
		}
		if slices.SortStableFunc(f.Lines, func(a, b HostLine) int { return cmp.Compare(b.Time, a.Time) }); len(f.Lines) > 0 {
			f.Line = f.Lines[0].Line
		}
		functions = append(functions, f)
	}
	slices.SortFunc(functions, func(a, b HostFunction) int { return cmp.Or(cmp.Compare(b.Time, a.Time), a.Compare(b.Site)) })
	return functions
}

// addSamples lists the run's host functions, and those of each part of its host time.
func (r *Run) addSamples(processes []*process) {
	functions, parts := functionSamples{}, map[Key]functionSamples{}
	for _, p := range processes {
		if p.measured == nil {
			continue
		}
		r.HostSamples.add(p.measured.samples.all)
		functions.add(p, p.measured.samples.functions)
		for key, in := range p.measured.samples.parts {
			if parts[key] == nil {
				parts[key] = functionSamples{}
			}
			parts[key].add(p, in)
		}
	}
	r.HostFunctions = functions.sorted()
	for i := range r.Host {
		if part := &r.Host[i]; part.Kind != Other {
			part.Functions = parts[part.Key()].sorted()
		}
	}
}

func (p *process) samplingProblem() string {
	if p.measured == nil || p.measured.samples.problem == "" {
		return ""
	}
	return p.measured.samples.problem + "."
}

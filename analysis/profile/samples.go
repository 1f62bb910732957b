package profile

// This file sums the samples of host code by function and line.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/omptel/omptel/event"
)

const (
	maxFunctions     = 64
	linesInFunction  = 5
	maxSampledParts  = 32
	functionsForPart = 4
)

// Samples is what the samples of host code showed.
type Samples struct {
	// Period is the CPU time that one sample stands for, and Count is how many there were.
	Period int64 `json:"period,omitempty"`
	Count  int64 `json:"count,omitempty"`
	// Functions and Parts have those with the most samples first, as far as there is space.
	Functions []Function    `json:"functions,omitempty"`
	Parts     []SampledPart `json:"parts,omitempty"`
	// Problem says why samples are missing. It is a sentence that lacks its subject, the process.
	Problem string `json:"problem,omitempty"`
}

// Function is a function of host code. If its name is not known, it is all the nameless code of a module.
type Function struct {
	Name    string `json:"name,omitempty"`
	File    int    `json:"file,omitempty"`
	Module  string `json:"module,omitempty"`
	Samples int64  `json:"samples"`
	// Lines has pairs of a line and its samples.
	Lines [][2]int64 `json:"lines,omitempty"`
}

// SampledPart is a Part of host code, whose Count is that of its samples.
type SampledPart struct {
	Part
	// Functions has pairs of an index into Samples.Functions and its samples in this part.
	Functions [][2]int64 `json:"functions"`
}

// counter counts samples by some number, such as a line.
type counter struct {
	samples  int64
	byNumber map[int64]int64
}

func count[K comparable](counters map[K]*counter, key K, number, samples int64) {
	if counters[key] == nil {
		counters[key] = &counter{byNumber: map[int64]int64{}}
	}
	if counters[key].samples += samples; number > 0 {
		counters[key].byNumber[number] += samples
	}
}

func (c *counter) largest(limit int) (pairs [][2]int64) {
	for number, samples := range c.byNumber {
		pairs = append(pairs, [2]int64{number, samples})
	}
	slices.SortFunc(pairs, func(a, b [2]int64) int { return cmp.Or(cmp.Compare(b[1], a[1]), cmp.Compare(a[0], b[0])) })
	return pairs[:min(len(pairs), limit)]
}

func largestKeys[K comparable](counters map[K]*counter, limit int) []K {
	keys := slices.SortedFunc(maps.Keys(counters), func(a, b K) int { return cmp.Compare(counters[b].samples, counters[a].samples) })
	return keys[:min(len(keys), limit)]
}

func functionOf(site event.Site) event.Site {
	site.Line = 0
	return site
}

func (w *writer) addSamples(t *timeline, sampled event.Sampled, limit int) {
	out, functions, indexes := &w.Samples, map[event.Site]*counter{}, map[event.Site]int64{}
	out.Problem = sampled.Problem
	for _, c := range sampled.Counts {
		out.Period, out.Count = event.SamplePeriod, out.Count+c.Samples
		count(functions, functionOf(c.Site), int64(c.Site.Line), c.Samples)
	}
	for _, site := range largestKeys(functions, min(limit, maxFunctions)) {
		sum := functions[site]
		out.Functions = append(out.Functions, Function{site.Function, w.file(site.File), site.Module, sum.samples, sum.largest(linesInFunction)})
		indexes[site] = int64(len(out.Functions))
	}

	parts := map[tally]*counter{}
	for _, c := range sampled.Counts {
		count(parts, tally{at: t.point(c.At), after: t.point(c.After), before: t.point(c.Before)}, indexes[functionOf(c.Site)], c.Samples)
	}
	for _, part := range largestKeys(parts, min(limit, maxSampledParts)) {
		out.Parts = append(out.Parts, SampledPart{w.part(&part, parts[part].samples, 0), parts[part].largest(functionsForPart)})
	}
}

// file returns the index of a file, which it lists if need be.
func (w *writer) file(name string) int {
	if name != "" && w.files[name] == 0 {
		w.Files = append(w.Files, name)
		w.files[name] = len(w.Files)
	}
	return w.files[name]
}

// Package pprof writes call trees for `go tool pprof`, speedscope and Pyroscope.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package pprof

import (
	"io"
	"strconv"

	"github.com/google/pprof/profile"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

type writer struct {
	profile.Profile
	functions map[saved.Site]*profile.Function
	locations map[saved.Site]*profile.Location
}

// Write needs a report from a Builder that has ByProcess set. A region or an MPI call is a function
// of its own, under the line that it stands on.
func Write(out io.Writer, r *report.Report) error {
	w := &writer{functions: map[saved.Site]*profile.Function{}, locations: map[saved.Site]*profile.Location{}}
	w.SampleType = []*profile.ValueType{{Type: "time", Unit: "nanoseconds"}, {Type: "bytes", Unit: "bytes"}}
	w.DefaultSampleType = "time"
	// These flags keep pprof from looking for the program.
	w.Mapping = []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}}
	for i := range r.Runs {
		run := &r.Runs[i]
		if w.DurationNanos += int64(run.WallTime); i == 0 {
			w.TimeNanos, w.Mapping[0].File = run.Start.UnixNano(), run.Service
		}
		for node := range run.AllCalls {
			w.addSamples(run, node)
		}
	}
	return w.Write(out)
}

func (w *writer) addSamples(run *report.Run, node *report.CallNode) {
	if node.Construct == "" {
		return
	}
	stack := []*profile.Location{w.location(saved.Site{Function: node.Construct})}
	for n := node; n != nil; n = n.Parent {
		stack = append(stack, w.location(saved.Site{Function: n.Name(), File: n.File, Line: n.Line}))
	}
	for _, share := range node.ByProcess {
		labels := map[string][]string{"run": {run.ID}}
		if rank := share.Process.Rank; rank != saved.None { // as text, since pprof drops a number that is 0
			labels["rank"] = []string{strconv.FormatInt(rank, 10)}
		}
		w.Sample = append(w.Sample, &profile.Sample{Location: stack, Value: []int64{int64(share.Time), share.Bytes}, Label: labels})
	}
}

func (w *writer) location(site saved.Site) *profile.Location {
	if w.locations[site] == nil {
		w.locations[site] = &profile.Location{
			ID: uint64(len(w.Location) + 1), Mapping: w.Mapping[0], Line: []profile.Line{{Function: w.function(site), Line: site.Line}},
		}
		w.Location = append(w.Location, w.locations[site])
	}
	return w.locations[site]
}

func (w *writer) function(site saved.Site) *profile.Function {
	if site.Line = 0; w.functions[site] == nil {
		// With no SystemName, pprof leaves the template arguments in, which tell kernels apart.
		w.functions[site] = &profile.Function{ID: uint64(len(w.Function) + 1), Name: site.Function, Filename: site.File}
		w.Function = append(w.Function, w.functions[site])
	}
	return w.functions[site]
}

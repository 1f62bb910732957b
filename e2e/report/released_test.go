package report_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func released(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata/released", name))
	testkit.Must(t, err)
	return path
}

// The files under testdata/released are never written again: each format adds a folder. Beside
// each input, NAME.want has what the report gave for it then.
func TestFilesOfEveryReleaseOpenWhole(t *testing.T) {
	t.Parallel()
	type totals struct {
		Operations map[string]struct{ Count, Bytes int64 }
		Peak       int64 `json:"peak_device_bytes"`
		Findings   []map[string]any
	}
	type contents struct {
		Spans, Folded, Steps, Calls, Messages int
	}
	for name, want := range map[string]contents{
		"first/folded.jsonl.gz":  {Spans: 10125, Folded: 11},
		"first/details.jsonl.gz": {Spans: 10103, Folded: 18},
		"first/waste.jsonl.gz":   {Spans: 5211},
		"first/ranks":            {Spans: 64, Calls: 32, Messages: 12},
		"format2/waste.jsonl.gz": {Spans: 5213},
		"format2/stepped":        {Spans: 10919, Folded: 5, Steps: 60, Calls: 244, Messages: 120},
	} {
		now := reportAs[struct {
			totals
			Runs []struct {
				Spans          int
				Folded         int `json:"folded_spans"`
				Steps          struct{ Count int }
				MPI            map[string]struct{ Count int }
				Messages       []struct{ Count int }
				Notes, Partial []string
			}
		}](t, "json", released(t, name))
		run := now.Runs[0]
		got := contents{Spans: run.Spans, Folded: run.Folded, Steps: run.Steps.Count}
		for _, calls := range run.MPI {
			got.Calls += calls.Count
		}
		for _, sent := range run.Messages {
			got.Messages += sent.Count
		}
		expect.Equal(t, name, got, want)
		expect.Equal(t, name+", partial", run.Partial, []string{})
		isFormat1 := strings.HasPrefix(name, "first/")
		expect.Equal(t, name+", a note on its findings", strings.Contains(strings.Join(run.Notes, " "), "hold no findings"), isFormat1)

		var then totals
		stored, err := os.ReadFile(released(t, strings.TrimSuffix(name, ".jsonl.gz")+".want"))
		testkit.Must(t, errors.Join(err, json.Unmarshal(stored, &then)))
		if isFormat1 { // The first release guessed its other findings, and did not store them.
			then.Findings = slices.DeleteFunc(then.Findings, func(f map[string]any) bool { return f["kind"] != "leak" })
		}
		// A send that is late only because a rank is slow has become a part of the imbalance.
		then.Findings = slices.DeleteFunc(then.Findings, func(f map[string]any) bool { return f["kind"] == "late_sender" && f["saving_seconds"] == 0.0 })
		for i := range min(len(now.Findings), len(then.Findings)) { // Keys may be added, and so may sentences.
			if evidence := then.Findings[i]["evidence"].(string); strings.HasPrefix(now.Findings[i]["evidence"].(string), evidence) {
				now.Findings[i]["evidence"] = evidence
			}
			maps.DeleteFunc(now.Findings[i], func(key string, _ any) bool { return then.Findings[i][key] == nil })
		}
		expect.Equal(t, name, now.totals, then)
	}
}

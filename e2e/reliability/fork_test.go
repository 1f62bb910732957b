package reliability_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestAForkedWorkerIsAProcessOfTheSameRun(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "testdata/workers.c", "-I"+filepath.Join(testkit.Prefix(t), "include"))
	collector := startCollector(t)
	result := testkit.Command(t, testkit.Omptel(t), "run", "--", program).To(collector).MustRun()
	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{})
	expect.Equal(t, "stderr", result.Stderr, "")

	var regions []int
	for _, process := range all.Role("process") {
		span := all.Children(process).Role("application").Only(t)
		own := all.Children(span).Named("target workers.c:12")
		regions = append(regions, len(own))
		copied := all.Children(own[0]).Operation("transfer_to_device").Only(t)
		expect.Equal(t, "run, variable, device type and error",
			[]string{process.Resource.Text("omptel.run.id"), copied.Attributes.Text("omp.variable"), own[0].Attributes.Text("omp.device.type"), process.StatusMessage},
			[]string{all[0].Resource.Text("omptel.run.id"), "cells", "generic-64bit", ""})
	}
	slices.Sort(regions)
	expect.Equal(t, "the regions of each process", regions, []int{1, 2, 3, 4})
}

func TestForkedWorkersShareTheirParentsFile(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "testdata/workers.c", "-I"+filepath.Join(testkit.Prefix(t), "include"))
	file := filepath.Join(t.TempDir(), "trace.jsonl")
	result := testkit.Command(t, testkit.Omptel(t), "run", "--file", file, "--", program).MustRun()
	expect.Equal(t, "stderr", result.Stderr, "")
	var report struct {
		Runs []struct {
			Operations map[string]struct{ Count int }
			Processes  []struct{}
			Partial    []string
			Failure    any
		}
	}
	testkit.Must(t, json.Unmarshal([]byte(testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", file).MustRun().Stdout), &report))
	run := report.Runs[0]
	expect.Equal(t, "runs, processes, regions and missing parts",
		[]int{len(report.Runs), len(run.Processes), run.Operations["target"].Count, len(run.Partial)}, []int{1, 4, 10, 0})
	expect.Equal(t, "failure", run.Failure, nil)
}

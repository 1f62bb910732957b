package reliability_test

import (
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

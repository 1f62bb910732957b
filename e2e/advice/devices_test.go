package advice_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type summary struct {
	Runs []struct {
		Wall    float64 `json:"wall_seconds"`
		Folded  int64   `json:"folded_spans"`
		Notes   []string
		Devices []struct {
			PeakTime    float64 `json:"peak_at_seconds"`
			PeakHolders []struct {
				Variable    string
				Line, Bytes int64
			} `json:"peak_holders"`
			Memory struct{ Bytes []int64 }
			Idle   *float64 `json:"idle_seconds"`
		}
	}
}

func reportAs(t *testing.T, format, folder string) string {
	t.Helper()
	return testkit.Command(t, testkit.Omptel(t), "report", "--top", "0", "--format", format, folder+"/trace.jsonl").MustRun().Stdout
}

func runMemory(t *testing.T, mode string) (s summary, run testkit.Result) {
	t.Helper()
	run = testkit.Command(t, testkit.Omptel(t), "run", "--file", "trace.jsonl", "--", testkit.Compile(t, "testdata/memory.c"), mode).
		Env("OMPTEL_SPAN_RATE=1").Run()
	testkit.Must(t, json.Unmarshal([]byte(reportAs(t, "json", run.Dir)), &s))
	return s, run
}

func TestThePeakNamesWhatHeldIt(t *testing.T) {
	t.Parallel()
	s, result := runMemory(t, "")
	run := s.Runs[0]
	device := run.Devices[0]
	expect.Equal(t, "holders", fmt.Sprint(device.PeakHolders), "[{ 18 30000000} {mesh[0:10 * MB] 15 10000000} {flux[0:5 * MB] 16 5000000}]")
	expect.Equal(t, "the highest level", slices.Max(device.Memory.Bytes), 45e6)
	if device.PeakTime <= 0 || device.PeakTime > run.Wall || run.Folded == 0 || device.Idle != nil {
		t.Errorf("got %+v", run)
	}
	expect.Contains(t, reportAs(t, "text", result.Dir), "The peak of 45.0 MB was on device 0")
	expect.Contains(t, reportAs(t, "html", result.Dir), "Device memory over time")
	expect.Contains(t, reportAs(t, "perfetto", result.Dir), `"ph":"C","name":"device 0 memory"`, `"args":{"bytes":45000000}`)
}

func TestAFailedAllocationNamesWhatHeldTheMemory(t *testing.T) {
	t.Parallel()
	const holders = "on device 0, where it held 30.0 MB at memory.c:18, 10.0 MB for mesh[0:10 * MB] at memory.c:15, 5.00 MB for flux"
	s, run := runMemory(t, "fail")
	expect.Contains(t, strings.Join(s.Runs[0].Notes, " "), "for huge[0:too_much] at memory.c:21 "+holders)
	failure, _, _ := strings.Cut(reportAs(t, "text", run.Dir), "Wall time")
	expect.Contains(t, strings.Join(strings.Fields(failure), " "), holders)

	s, run = runMemory(t, "fail-softly")
	expect.Equal(t, "exit status", run.ExitCode, 0)
	expect.Contains(t, strings.Join(s.Runs[0].Notes, " "), "at memory.c:22 "+holders)
}

func TestAHaloExchangeThatCopiesMoreThanItSends(t *testing.T) {
	t.Parallel()
	exchange := func(flags ...string) (o outcome) {
		mpi := testkit.MPICH4
		run := mpi.Launch(t, 2, testkit.Omptel(t), "run", "--file", "trace.jsonl", "--", mpi.CompileOffload(t, "testdata/halo.c", flags...)).MustRun()
		report := testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", run.Dir).MustRun()
		testkit.Must(t, json.Unmarshal([]byte(report.Stdout), &o))
		o.Findings = slices.DeleteFunc(o.Findings, func(f finding) bool { return f.Variable == "" }) // a busy machine makes ranks wait
		o.output = run.Stdout
		return o
	}
	before, after := exchange(), exchange("-DMENDED")
	expect.Equal(t, "findings", len(before.Findings), 2)
	for _, f := range before.Findings {
		expect.Equal(t, "kind", f.Kind, "oversized_transfer")
		expect.Contains(t, f.Evidence, "Only 33.", "% of what this line copies")
		expect.Contains(t, f.Advice, "the start and the length of each message")
	}
	expect.Equal(t, "output", after.output, before.output)
	expect.Equal(t, "findings afterwards", after.Findings, []finding{})
	_, bytesBefore := before.copies()
	_, bytesAfter := after.copies()
	const fields = 2 * 2 * 8000
	expect.Equal(t, "bytes of the staging copies", 3*(bytesAfter-fields), bytesBefore-fields)
}

func TestARankWithNoNeighbourIsNoEvidenceAgainstHaloAdvice(t *testing.T) {
	t.Parallel()
	mpi := testkit.MPICH4
	program := mpi.CompileOffload(t, "testdata/halo.c")
	run := mpi.Launch(t, 3, testkit.Omptel(t), "run", "--content", "--file", "trace.jsonl", "--", program).MustRun()
	var o outcome
	testkit.Must(t, json.Unmarshal([]byte(testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", run.Dir).MustRun().Stdout), &o))
	starts := map[string]string{}
	for _, f := range o.Findings {
		if strings.HasPrefix(f.Variable, "incoming") {
			starts[f.Kind], _, _ = strings.Cut(f.Advice, " `")
		}
	}
	expect.Equal(t, "how the advice begins", starts, map[string]string{
		"oversized_transfer": "If no kernel writes",
		"duplicate_transfer": "Make this change only for rank 2: it was not found safe for ranks 0 and 1. If no kernel writes",
	})
}

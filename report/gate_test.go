package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/testkit/expect"
)

// workload is a program whose every measure can be set. It makes up a new run each time.
type workload struct {
	service, file, variable   string
	bytes, launches, messages int
	peak, line, messageBytes  int
	host                      time.Duration
	leaks                     bool
	end                       attributes
}

func baseWorkload() workload {
	return workload{service: "app", file: "app.c", variable: "u[0:n]", bytes: 1000, launches: 10, messages: 10, messageBytes: 8, peak: 5000, line: 7, host: 100 * ms}
}

func (w workload) run(t *testing.T, id string) *report.Run {
	t.Helper()
	tr := newTrace(id, 0).with(attributes{"service.name": w.service}).with(format2)
	at := func(offset int) attributes {
		return attributes{"code.file.path": "/src/" + w.file, "code.line.number": w.line + offset, "code.function.name": "main"}
	}
	tr.operation("alloc", µs, at(0), attributes{"omp.variable": w.variable, "omp.bytes": w.peak})
	tr.operation("transfer_to_device", µs, at(1), attributes{"omp.variable": w.variable, "omp.bytes": w.bytes})
	for range w.launches {
		tr.operation("submit", µs, at(2))
	}
	for range w.messages {
		tr.mpi("MPI_Send", µs, at(3), attributes{"mpi.peer": 0, "mpi.bytes": w.messageBytes})
	}
	if w.leaks {
		tr.next("never freed", 0, at(0), attributes{"omptel.role": "leak", "omp.variable": w.variable, "omptel.leak.count": 1, "omptel.leak.bytes": w.peak})
	}
	tr.now += w.host
	return &reportOf(t, tr.end(w.end, attributes{"omptel.peak_device_bytes": w.peak})).Runs[0]
}

// verdict gives "passed", the failures, or "refused: " and why.
func verdict(t *testing.T, c *compare.Comparison, limits ...string) string {
	t.Helper()
	var gate compare.Gate
	for _, text := range limits {
		if text == "findings" {
			gate.NoNewFinding = true
			continue
		}
		limit, err := compare.ParseLimit(text)
		must(t, err)
		gate.Limits = append(gate.Limits, limit)
	}
	failures, err := gate.Judge(c)
	if err != nil {
		return "refused: " + err.Error()
	} else if len(failures) == 0 {
		return "passed"
	}
	return strings.Join(failures, "\n")
}

func TestAGateSaysWhatGrewAndWhere(t *testing.T) {
	for _, c := range []struct {
		limit string
		edit  func(*workload)
		want  string
	}{
		{"copied=0", func(w *workload) { w.bytes = 1100 }, "bytes copied grew by 100 B (10.0%), from 1.00 kB to 1.10 kB, which is above the limit of 0%; the largest growth is in the transfer to device at /src/app.c:8"},
		{" Copied = 10% ", func(w *workload) { w.bytes = 1100 }, "passed"},
		{"copied=0", func(w *workload) { w.bytes, w.launches, w.host = 900, 99, time.Second }, "passed"},
		{"launches=5", func(w *workload) { w.launches, w.line = 11, 20 }, "kernel launches grew by 1 (10.0%), from 10 to 11, which is above the limit of 5%; the largest growth is in the submit at /src/app.c:22"},
		{"messages=0", func(w *workload) { w.messages = 15 }, "messages sent grew by 5 (50.0%), from 10 to 15, which is above the limit of 0%; the largest growth is in the MPI_Send at /src/app.c:10"},
		{"mpi_bytes=0", func(w *workload) { w.messageBytes = 80 }, "bytes of MPI calls grew by 720 B (900.0%), from 80 B to 800 B, which is above the limit of 0%; the largest growth is in the MPI_Send at /src/app.c:10"},
		{"memory=0", func(w *workload) { w.peak = 6000 }, "peak device memory grew by 1.00 kB (20.0%), from 5.00 kB to 6.00 kB, which is above the limit of 0%; the largest growth is in the alloc at /src/app.c:7"},
		{"5", func(w *workload) { w.host = 200 * ms }, "wall time grew by 100 ms"},
		{"findings", func(w *workload) { w.leaks = true }, "new finding: leak of u[0:n] at /src/app.c:7"},
		{"findings", func(w *workload) { w.bytes = 9999 }, "passed"},
		{"copied=0", func(w *workload) { w.end = attributes{"omptel.untraced": []any{"offload"}} }, "refused: the data of run after is partial (offload)"},
		{"copied=0", func(w *workload) { w.end = attributes{"omptel.untraced": []any{"mpi"}} }, "passed"},
		{"5", func(w *workload) { w.end = attributes{"omptel.exit.signal": "SIGSEGV"} }, "refused: the later run failed"},
	} {
		edited := baseWorkload()
		c.edit(&edited)
		expect.Contains(t, verdict(t, compare.Runs(baseWorkload().run(t, "before"), edited.run(t, "after")), c.limit), c.want)
	}
	crashed := baseWorkload()
	crashed.end = attributes{"omptel.exit.signal": "SIGSEGV"}
	expect.Contains(t, verdict(t, compare.Runs(crashed.run(t, "before"), baseWorkload().run(t, "after")), "5"), "refused: the earlier run failed")
}

func TestALimitOnCopiesGetsACautionWhereOnlyMPIMovesData(t *testing.T) {
	limit, err := compare.ParseLimit("copied=0")
	must(t, err)
	caution := func(w workload) string {
		return compare.Gate{Limits: []compare.Limit{limit}}.Caution(compare.Runs(w.run(t, "before"), w.run(t, "after")))
	}
	w := baseWorkload()
	expect.Equal(t, "caution where there are copies", caution(w), "")
	w.bytes = 0
	expect.Contains(t, caution(w), "use mpi_bytes")
}

func TestAStallFailsAGateOnlyIfTheEarlierRunWouldHaveShownIt(t *testing.T) {
	with := func(id string, findings ...report.Finding) *report.Run {
		run := baseWorkload().run(t, id)
		run.Findings = findings
		return run
	}
	stall := func(when string) report.Finding {
		site, end := saved.Site{File: "/src/app.c", Line: 10}, saved.Site{File: "/src/app.c", Line: 9}
		return report.Finding{Kind: report.Incident, Site: site, After: &report.Mark{Site: site}, Before: &report.Mark{Site: end}, Whom: "on rank 1 in " + when}
	}
	after := with("after", stall("steps 16 and 38"))
	expect.Contains(t, verdict(t, compare.Runs(with("before"), after), "findings"), "new finding: incident in the host code after /src/app.c:10")
	expect.Equal(t, "the same stall in other steps", verdict(t, compare.Runs(with("before", stall("step 38")), after), "findings"), "passed")
	renamed := stall("step 38")
	renamed.Line, renamed.After.Line = 8, 8
	expect.Equal(t, "the same stall after another region", verdict(t, compare.Runs(with("before", renamed), after), "findings"), "passed")
	renamed.Before.Line = 7
	expect.Contains(t, verdict(t, compare.Runs(with("before", renamed), after), "findings"), "new finding: incident")

	hidden := compare.Runs(with("before", report.Finding{Kind: report.Starved}), after)
	expect.Equal(t, "after a starved run", verdict(t, hidden, "findings"), "passed")
	expect.Contains(t, compare.Gate{NoNewFinding: true}.Passed(hidden), "the gate passed", "a lack of cores can explain them")
}

func TestAGateRefusesDifferentProgramsWhateverTheirNames(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(*workload)
		refused bool
	}{
		"another build":                    {func(w *workload) { w.service, w.line = "slow", 30 }, false},
		"a renamed file":                   {func(w *workload) { w.file, w.line = "solver.c", 30 }, false},
		"a copy under another name":        {func(w *workload) { w.service, w.file = "slow", "slow.c" }, false},
		"another program":                  {func(w *workload) { w.service, w.file, w.variable = "fft", "fft.c", "signal" }, true},
		"another program of the same name": {func(w *workload) { w.file, w.variable = "fft.c", "signal" }, true},
		"another main file of that name":   {func(w *workload) { w.service, w.variable = "fft", "signal" }, true},
	} {
		other := baseWorkload()
		c.edit(&other)
		got := verdict(t, compare.Runs(baseWorkload().run(t, "before"), other.run(t, "after")), "5")
		expect.Equal(t, name+": "+got, strings.Contains(got, "different programs"), c.refused)
	}
}

func TestSeveralRunsTellAChangeFromNoise(t *testing.T) {
	side := func(name string, leaking int, milliseconds ...int) (runs []*report.Run) {
		for i, length := range milliseconds {
			w := baseWorkload()
			w.host, w.leaks = time.Duration(length)*ms, i < leaking
			runs = append(runs, w.run(t, fmt.Sprint(name, i)))
		}
		return runs
	}
	before := side("before", 0, 100, 131, 98, 104, 128)

	noisy := compare.Sides(before, side("after", 2, 129, 99, 133, 101, 127))
	expect.Equal(t, "22% in the medians, by chance", []any{noisy.Noise, verdict(t, noisy, "5", "findings")}, []any{true, "passed"})
	expect.Contains(t, comparisonText(t, noisy), "Over 5 earlier and 5 later runs, the median wall time went from 104 ms to 127 ms", "may be noise: ")

	limit, err := compare.ParseLimit("5")
	must(t, err)
	expect.Contains(t, compare.Gate{Limits: []compare.Limit{limit}}.Passed(noisy), "grew by more than the limit", "may be chance")

	slower := compare.Sides(before, side("after", 3, 140, 135, 170, 138, 160))
	expect.Contains(t, verdict(t, slower, "5", "findings"), "wall time grew by 36.0 ms", "new finding: leak")
	expect.Equal(t, "new findings, and a higher limit", []any{len(slower.Findings.New), verdict(t, slower, "50")}, []any{1, "passed"})
	expect.Contains(t, comparisonText(t, slower), "the change is unlikely to be chance (p = 0.0079)")

	tooFew := compare.Sides(before, side("after", 0, 900, 901, 902))
	expect.Contains(t, verdict(t, tooFew, "5"), "refused: a test of the wall time needs 4 runs on each side, but the earlier side has 5 and the later side has 3")
	expect.Equal(t, "counts need no test", verdict(t, tooFew, "copied=0"), "passed")
}

func TestRunsThatWereStarvedDifferentlyGetAWarning(t *testing.T) {
	run := func(id string, wait time.Duration) *report.Run {
		w := baseWorkload()
		w.host, w.end = 2*time.Second+wait, attributes{"omptel.core_wait.duration": int64(wait), "omptel.core_use.duration": int64(2 * time.Second)}
		return w.run(t, id)
	}
	c := compare.Runs(run("before", 10*ms), run("after", 6*time.Second))
	expect.Contains(t, comparisonText(t, c), "The earlier run waited 10.0 ms for free cores, and the later run waited 6.00 s", "New findings 1. starved")
	expect.Contains(t, verdict(t, c, "5"), "wall time grew", "waited longer for free cores")
	expect.Equal(t, "gates on the program itself", verdict(t, c, "findings", "copied=0"), "passed")
	longer := baseWorkload()
	longer.host, longer.end = 16*time.Second, attributes{"omptel.core_wait.duration": int64(8 * time.Second), "omptel.core_use.duration": int64(8 * time.Second)}
	expect.Equal(t, "four times the work on an equally busy machine", compare.Runs(run("before", 2*time.Second), longer.run(t, "after")).StarvedDifferently, false)
	expect.Equal(t, "starved alike", compare.Runs(run("before", 6*time.Second), run("after", 6100*ms)).StarvedDifferently, false)
}

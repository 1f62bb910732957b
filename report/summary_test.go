package report_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/view"
	"github.com/omptel/omptel/testkit/expect"
)

func total(count, bytes int64, length time.Duration) report.Total {
	return report.Total{Count: count, Bytes: bytes, Time: report.Duration(length)}
}

func textOf(t *testing.T, r *report.Report, top int) string {
	t.Helper()
	var text strings.Builder
	must(t, view.Text(&text, r, top))
	return text.String()
}

func TestTimeIsSplitWithoutOverlap(t *testing.T) {
	tr := single()
	tr.mapLoop(3, 10, "u[0:n]", 8000)
	tr.mpi("MPI_Barrier", 20*µs)
	tr.now += 35 * µs
	run := reportOf(t, tr.end(attributes{"omptel.peak_device_bytes": 8000, "omptel.peak_device_bytes.0": 8000})).Runs[0]

	data := report.Cost{ToDevice: total(3, 24000, 3*µs), FromDevice: total(3, 24000, 3*µs), Allocations: total(3, 24000, 6*µs), Time: 12_000}
	device := data
	device.Kernels, device.Time = total(3, 0, 30*µs), 42_000
	region := device
	region.Runtime, region.Time = 3_000, 45_000
	expect.Equal(t, "variables", run.Variables, []report.Variable{{Name: "u[0:n]", Cost: data}})
	expect.Equal(t, "devices", run.Devices, []report.Device{{PeakDeviceBytes: 8000, Cost: device}})
	expect.Equal(t, "lines", run.Lines, []report.Line{
		{Site: saved.Site{File: "/src/app.c", Line: 10, Function: "main"}, Construct: "target", Calls: 3, Cost: region,
			Variables: []report.Moved{{Name: "u[0:n]", Total: total(6, 48000, 6*µs)}}},
		{Construct: "MPI_Barrier", Calls: 1, Cost: report.Cost{MPI: total(1, 0, 20*µs), Time: 20_000}},
	})
	expect.Equal(t, "wall, traced and host time", []report.Duration{run.WallTime, run.Total.Time, run.HostTime}, []report.Duration{100_000, 65_000, 35_000})
	expect.Equal(t, "time source", run.TimeSource, "host")
}

func TestAParallelRegionIsHostCode(t *testing.T) {
	tr := single()
	tr.launch(11, ms)
	tr.now += 2 * ms
	tr.at("parallel", 0, tr.now, line(10), attributes{"omp.operation": "parallel"})
	run := reportOf(t, tr.end()).Runs[0]
	expect.Equal(t, "traced and host time", []report.Duration{run.Total.Time, run.HostTime}, []report.Duration{1e6, 2e6})
	expect.Equal(t, "operation", run.Operations["parallel"], total(1, 0, 3*ms))
}

func TestOnlyTheTimeInsidePollsIsMPI(t *testing.T) {
	tr := single()
	tr.mpi("MPI_Test", time.Second, attributes{"mpi.polls": 500, "mpi.polls.duration": 3000})
	tr.mpi("MPI_Test", time.Second, attributes{"mpi.polls.duration": 4000, "omptel.folded.count": 2, "omptel.folded.duration": 900_000})
	expect.Equal(t, "time in MPI", reportOf(t, tr.end()).Runs[0].Total.MPI.Time, 7000)
}

func TestSpawnedWorldsAreKeptApart(t *testing.T) {
	rank := func(number int64, world attributes, waiting time.Duration) *trace {
		tr := newTrace("run", number).with(attributes{"mpi.size": 2}).with(world)
		tr.now = time.Second - waiting
		tr.mpi("MPI_Barrier", waiting)
		return tr.end()
	}
	spawned := attributes{"mpi.world": "w1"}
	r := reportOf(t, rank(0, nil, time.Second), rank(1, nil, time.Second), rank(0, spawned, ms))
	expect.Equal(t, "findings", briefly(r.Findings), nil)
	expect.Contains(t, textOf(t, r, 0), "3 of the run's 4 ranks", "rank 0 of world w1")
}

func TestDeviceTimeReplacesHostTime(t *testing.T) {
	onGPU := func(rank int64) *trace {
		tr := newTrace("run", rank)
		tr.region("target", 10, func() {
			tr.launch(10, 2*µs)
			tr.move("transfer_from_device", 10, "u", 1000, false)
			tr.now += 996 * µs
		})
		tr.at("kernel", 5*µs, 905*µs, line(10), attributes{"omp.operation": "kernel", "omp.device.num": 0})
		tr.at("copy", 905*µs, 955*µs, line(10), attributes{
			"omp.operation": "device_copy", "omp.device.num": 0, "omp.variable": "u", "omp.bytes": 1000, "omp.copy.direction": "from_device",
		})
		return tr.end()
	}
	r := reportOf(t, onGPU(0))
	expect.Equal(t, "cost", r.Runs[0].Total, report.Cost{Kernels: total(1, 0, 900*µs), FromDevice: total(1, 1000, 50*µs), Runtime: 50_000, Time: 1_000_000})
	expect.Equal(t, "time source", r.Runs[0].TimeSource, "device")
	expect.Contains(t, textOf(t, r, 0), "timed by the device", "20.0 MB/s")

	other := newTrace("run", 1)
	other.launch(10, 7*µs)
	mixed := reportOf(t, onGPU(0), other.end()).Runs[0]
	expect.Equal(t, "time source", mixed.TimeSource, "mixed")
	expect.Equal(t, "kernels", mixed.Total.Kernels, total(2, 0, 907*µs))
}

func TestDeviceSpansOfNoOperationAreNotCountedTwice(t *testing.T) {
	kernel, onDevice := attributes{"omp.operation": "kernel"}, attributes{"omp.device.num": 0}
	for name, test := range map[string]struct {
		first, second []attributes // on the kernels of two launches
		library       int
		kernels, all  time.Duration
		source        string
	}{
		"none is tied to its launch": {nil, nil, 0, 200 * µs, 202 * µs, "host"},
		"one is":                     {[]attributes{line(10), onDevice}, []attributes{onDevice}, 0, 90 * µs, 202 * µs, "device"},
		"one is, beside a library's": {[]attributes{line(10), onDevice}, []attributes{onDevice}, 1, 180 * µs, 292 * µs, "device"},
		"both are, beside a library's": {
			[]attributes{line(10), onDevice}, []attributes{line(10), onDevice}, 1, 270 * µs, 292 * µs, "device",
		},
	} {
		tr := single()
		for _, sets := range [][]attributes{test.first, test.second} {
			tr.at("kernel", tr.now, tr.now+90*µs, append(sets, kernel)...)
			tr.region("target", 10, func() { tr.launch(10, 100*µs) })
		}
		for range test.library {
			tr.next("kernel", 90*µs, kernel, onDevice)
		}
		run := reportOf(t, tr.end()).Runs[0]
		expect.Equal(t, name, []any{run.Total.Kernels, run.Total.Time, run.TimeSource},
			[]any{total(2, 0, test.kernels), report.Duration(test.all), test.source})
	}

	tr := single()
	tr.move("transfer_to_device", 10, "u", 1000, false)
	tr.at("copy", 0, µs, attributes{"omp.operation": "device_copy", "omp.bytes": 1000, "omp.copy.direction": "to_device"})
	expect.Equal(t, "copies", reportOf(t, tr.end()).Runs[0].Total.ToDevice, total(1, 1000, µs))
}

func TestFoldedSpansCountInFull(t *testing.T) {
	tr := single()
	tr.operation("transfer_to_device", time.Second, line(3), attributes{"omp.bytes": 5000, "omptel.folded.count": 50, "omptel.folded.duration": 700})
	expect.Equal(t, "operations", reportOf(t, tr.end()).Operations, map[string]report.Total{"transfer_to_device": total(50, 5000, 700)})
}

func TestAFoldedSpanWithNoDurationTookNoTime(t *testing.T) {
	tr := single()
	tr.operation("delete", time.Second, attributes{"omptel.folded.count": 50})
	expect.Equal(t, "operations", reportOf(t, tr.end()).Operations, map[string]report.Total{"delete": total(50, 0, 0)})
}

func TestAFoldedSpansWindowMayBeInAttributes(t *testing.T) {
	tr := single().with(format2)
	tr.at("sum", ms, 3*ms, attributes{
		"omp.operation": "submit", "omptel.folded.count": 50, "omptel.folded.start": int64(epoch + ms), "omptel.folded.end": int64(epoch + 10*ms),
	})
	run := reportOf(t, tr).Runs[0]
	expect.Equal(t, "kernels", run.Total.Kernels, total(50, 0, 2*ms))
	expect.Equal(t, "wall time", run.WallTime, report.Duration(9*ms))
}

func TestNumbersAreReadInAnyForm(t *testing.T) {
	reportWith := func(form func(int) any) *report.Report {
		tr := single().with(attributes{"mpi.rank": form(1), "process.pid": form(7)})
		tr.operation("transfer_to_device", ms, attributes{
			"omp.bytes": form(8_000_000), "code.line.number": form(3), "omp.src.device.num": form(-1), "omp.dest.device.num": form(2),
			"omptel.folded.count": form(50), "omptel.folded.duration": form(700),
		})
		return reportOf(t, tr.end(attributes{"omptel.peak_device_bytes": form(64), "omptel.peak_device_bytes.2": form(64), "process.exit.code": form(3)}))
	}
	asJSON := func(r *report.Report) string {
		encoded, err := json.Marshal(r)
		must(t, err)
		return string(encoded)
	}
	want := reportWith(func(n int) any { return n })
	expect.Equal(t, "operations", want.Operations, map[string]report.Total{"transfer_to_device": total(50, 8_000_000, 700)})
	expect.Equal(t, "strings", asJSON(reportWith(func(n int) any { return strconv.Itoa(n) })), asJSON(want))
	expect.Equal(t, "doubles", asJSON(reportWith(func(n int) any { return float64(n) })), asJSON(want))
	expect.Equal(t, "exponents", asJSON(reportWith(func(n int) any { return fmt.Sprintf(" %e", float64(n)) })), asJSON(want))

	tr := single()
	tr.operation("alloc", ms, attributes{"omp.bytes": "8 kB"})
	warnings, err := read(save(t, tr), func(*saved.Span) {})
	must(t, err)
	expect.Contains(t, strings.Join(warnings, "\n"), "omp.bytes is not a number in 1 of its spans")
}

func TestAProcessThatLearnsItsRankIsOneProcess(t *testing.T) {
	for _, before := range []attributes{nil, {"mpi.rank": 0, "mpi.size": 1}} {
		identity := attributes{"service.instance.id": "a"}
		early, late := single().with(identity).with(before), single().with(identity).with(attributes{"mpi.rank": 1, "mpi.size": 2})
		early.launch(3, ms)
		late.now, late.lastID = early.now, early.lastID
		late.mpi("MPI_Init", ms)
		late.end()
		for _, r := range []*report.Report{reportOf(t, early, late), reportOf(t, late, early)} {
			all := r.Runs[0].Processes
			expect.Equal(t, "processes, rank and launches", []int64{int64(len(all)), *all[0].Rank, all[0].Kernels.Count}, []int64{1, 1, 1})
		}
	}
}

func TestAFoldedApplicationSpanKeepsItsName(t *testing.T) {
	tr, role := single(), attributes{"omptel.role": "application"}
	tr.next("physics", µs, role)
	tr.next("physics (folded)", ms, role, attributes{"omptel.folded.count": 9, "omptel.folded.duration": 9000})
	tr.next("paper (folded)", µs, role)
	expect.Equal(t, "application spans", reportOf(t, tr.end()).Runs[0].Application,
		map[string]report.Total{"physics": total(10, 0, 10*µs), "paper (folded)": total(1, 0, µs)})
}

func TestApplicationNamesPastTheLimitAreSummed(t *testing.T) {
	numbered, later, role := single(), newTrace("later", saved.None), attributes{"omptel.role": "application"}
	for i := range 10_005 {
		numbered.next(strconv.Itoa(i), µs, role)
	}
	numbered.next("0", µs, role)
	later.now = time.Hour
	later.next("physics", µs, role)
	runs := reportOf(t, numbered, later).Runs
	names := runs[0].Application
	expect.Equal(t, "rows, and the counts of two", []int64{int64(len(names)), names["0"].Count, names["(other)"].Count}, []int64{10_001, 2, 5})
	expect.Equal(t, "another run", runs[1].Application, map[string]report.Total{"physics": total(1, 0, µs)})
}

func TestRunsAreKeptApart(t *testing.T) {
	first, second := newTrace("z", saved.None), newTrace("a", saved.None)
	first.mapLoop(6, 10, "u", 8000)
	second.now = time.Hour
	second.mapLoop(7, 10, "u", 8000)
	r := reportOf(t, second, first.end(attributes{"omptel.peak_device_bytes": 8000}))
	expect.Equal(t, "runs, oldest first", []string{r.Runs[0].ID, r.Runs[1].ID}, []string{"z", "a"})
	expect.Equal(t, "launches", []int64{r.Runs[0].Total.Kernels.Count, r.Runs[1].Total.Kernels.Count, r.Operations["submit"].Count}, []int64{6, 7, 13})
	expect.Equal(t, "peak", r.PeakDeviceBytes, 8000)
	expect.Equal(t, "findings, which only the sum would give", r.Findings, []report.Finding{})
}

func TestNotesSayWhatIsMissing(t *testing.T) {
	crashed, partial := newTrace("run", 0), newTrace("run", 1)
	crashed.ResourceSpans().At(0).Resource().Attributes().PutInt("mpi.size", 4)
	crashed.operation("target", µs, line(9), attributes{"omptel.incomplete": true}).Status().SetCode(2)
	crashed.end(attributes{"omptel.incomplete": true, "omptel.exit.signal": "SIGSEGV", "omptel.lost.records": 1200})
	partial.operation("target", µs)
	expect.Contains(t, strings.Join(reportOf(t, crashed, partial).Runs[0].Notes, "\n"),
		"Rank 0 was ended by signal SIGSEGV in the region at /src/app.c:9", "Rank 1 has no process span",
		"records 1,200", "2 of the run's 4 ranks", "Compile with -g")
}

func TestEverySavedFormGivesTheSameReport(t *testing.T) {
	tr := single()
	tr.mapLoop(20, 10, "u", 8000)
	clean := tr.end().encode(t)
	want := reportOfFiles(t, saveAs(t, "clean.jsonl", clean))

	var pretty, zipped bytes.Buffer
	must(t, json.Indent(&pretty, clean, "", "  "))
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write(clean)
	must(t, err)
	must(t, zipper.Close())
	for name, content := range map[string]string{
		"twice":                string(clean) + string(clean),
		"saved on Windows":     "\ufeff\r\n" + strings.ReplaceAll(pretty.String(), "\n", "\r\n") + "\r\n",
		"gzip":                 zipped.String(),
		"among another tracer": string(clean) + string(foreignTrace().encode(t)),
	} {
		expect.Equal(t, name, reportOfFiles(t, saveAs(t, "trace.json", []byte(content))), want)
	}
	expect.Equal(t, "in two files", reportOf(t, tr, tr), want)
}

func foreignTrace() *trace {
	tr := newTrace("run", 5)
	tr.ResourceSpans().At(0).ScopeSpans().At(0).Scope().SetName("some other library")
	tr.mpi("MPI_Send", ms)
	return tr
}

func TestAFileWithoutOurSpansIsNamed(t *testing.T) {
	foreign := saveAs(t, "web.json", foreignTrace().encode(t))
	_, err := read([]string{foreign}, func(*saved.Span) {})
	if err == nil {
		t.Fatal("no error")
	}
	expect.Contains(t, err.Error(), foreign, "no omptel spans", "1 from other tracers")

	warnings, err := read(append(save(t, single().end()), foreign), func(*saved.Span) {})
	must(t, err)
	expect.Contains(t, strings.Join(warnings, "\n"), foreign, "no omptel spans")
}

func TestNamesCannotSteerTheTerminal(t *testing.T) {
	const name = "a\x1b[2J\r\n\u009b\u202e%sz"
	tr := newTrace(name, saved.None)
	tr.mapLoop(20, 10, name, 8000)
	tr.next(name, µs, attributes{"omptel.role": "application"})
	tr.operation("target", µs, attributes{"code.file.path": name, "omp.device.num": 0, "omp.device.type": name})
	text := textOf(t, reportOf(t, tr.end(attributes{"omptel.exit.signal": name, "omptel.lost." + name: 1})), 0)
	if i := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
		t.Errorf("a control character in %q", text[i:])
	}
	expect.Contains(t, text, "a\ufffd[2J\ufffd\ufffd\ufffd\ufffd%sz")
}

func TestTextShowsTheCostliestRows(t *testing.T) {
	tr := single().with(format2)
	for at := 1; at <= 5; at++ {
		tr.region("target", at, func() { tr.launch(at, time.Duration(at)*ms) })
	}
	text := textOf(t, reportOf(t, tr.end()), 2)
	expect.Contains(t, text, `
By source line (2 of 5)
  Line     What       Time  Calls  Kernels
  app.c:5  target  5.00 ms      1  5.00 ms
  app.c:4  target  4.00 ms      1  4.00 ms
`, "No findings.")
}

func TestFoldersAreShownOnlyToTellFilesApart(t *testing.T) {
	tr := single()
	for i, file := range []string{"/home/src/main.c", "../src/main.c", "/home/ocean/step.c", "/home/ice/step.c"} {
		tr.operation("target", µs, attributes{"code.file.path": file, "code.line.number": i + 1})
	}
	expect.Contains(t, textOf(t, reportOf(t, tr.end()), 0), " main.c:1 ", " main.c:2 ", " /home/ocean/step.c:3 ", " /home/ice/step.c:4 ")
}

func TestLinesAreSummedByFunctionAndFile(t *testing.T) {
	var ranks []*trace
	for rank := range int64(2) {
		tr := newTrace("run", rank)
		tr.mapLoop(1, 10, "u[0:n]", 8000)
		tr.mpi("MPI_Send", time.Duration(1+2*rank)*ms, line(11), attributes{"code.file.path": "../src/app.c"})
		tr.mpi("MPI_Recv", ms, line(20), attributes{"code.function.name": "halo"})
		tr.mpi("MPI_Recv", µs, line(5), attributes{"code.file.path": "/src/io.c"})
		ranks = append(ranks, tr.end())
	}
	r := reportOf(t, ranks...)
	brief := func(groups []report.Group) (all []string) {
		for _, g := range groups {
			all = append(all, fmt.Sprintln(g.File, g.Function, g.Calls, time.Duration(g.Time), time.Duration(g.LargestTime), *g.LargestRank))
		}
		return all
	}
	expect.Equal(t, "functions", brief(r.Runs[0].Functions),
		[]string{"/src/app.c main 4 4.03ms 3.015ms 1\n", "/src/app.c halo 2 2ms 1ms 0\n", "/src/io.c main 2 2µs 1µs 0\n"})
	expect.Equal(t, "files", brief(r.Runs[0].Files), []string{"/src/app.c  6 6.03ms 4.015ms 1\n", "/src/io.c  2 2µs 1µs 0\n"})
	expect.Contains(t, words(textOf(t, r, 0)), "By function Function Mean Largest Largest on", "app.c:11 MPI_Send 2.00 ms 3.00 ms rank 1", "app.c:10 target 15.0 µs 15.0 µs rank 0 0.5% u")
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestFindingsGoBySavingAndShareALine(t *testing.T) {
	var ranks []*trace
	for rank := range int64(2) {
		tr := newTrace("run", rank).with(format2)
		find := func(kind string, at int, variable string, cost, saving time.Duration) {
			tr.next(kind, 0, line(at), attributes{
				"omptel.role": "finding", "omptel.finding.kind": kind, "omp.variable": variable, "omptel.finding.count": 1, "omptel.finding.revision": 1,
				"omptel.finding.duration": int64(cost), "omptel.finding.saving": int64(saving), "omptel.finding.advice": "Fix " + variable + ".",
			})
		}
		find("round_trip", 1, "costly", 900*ms, 50*ms)
		find("duplicate_transfer", 2, "a", 200*ms, 200*ms)
		find("duplicate_transfer", 2, "b", 100*ms, 100*ms)
		find("unused_transfer", 3, "c", ms, ms)
		find("unused_transfer", 4, "d", ms, ms)
		tr.move("transfer_to_device", 1, "a", 8, false).SetEndTimestamp(pcommon.Timestamp(epoch + 200*ms))
		tr.now = time.Second
		ranks = append(ranks, tr.end(attributes{"omptel.waste.round_trip.count": 3}))
	}
	r := reportOf(t, ranks...)
	run := r.Runs[0]
	expect.Equal(t, "findings, saving and waste", []any{len(run.Findings), run.Findings[0].Variable, run.Saving, len(run.Waste), run.Waste["round_trip"].Count},
		[]any{5, "a", report.Duration(352 * ms), 4, int64(6)})
	expect.Contains(t, words(textOf(t, r, 10)),
		"Try first: fix the duplicate transfer of a and b at app.c:2, which would save 300 ms, 30.0% of the wall time. Fixing all findings would save 35.2%.",
		"Fix a. Do the same for b. 2. round trip of costly",
		"Fix costly. These findings would each save less than 1%: unused transfer of c at app.c:3 and unused transfer of d at app.c:4", "--content")
	expect.Contains(t, textOf(t, r, 0), "Fix d.")
}

func TestStepsComeFromSpansWhereThereIsNoProfile(t *testing.T) {
	tr := single()
	for i, length := range []time.Duration{2 * ms, 9 * ms, ms, 4 * ms} {
		tr.next("step", length, attributes{"omptel.role": "step", "omptel.step": i + 1})
	}
	s := reportOf(t, tr.end()).Runs[0].Steps
	expect.Equal(t, "steps", []int64{s.Count, int64(s.Median), int64(s.Slowest), s.SlowestStep}, []int64{4, 3e6, 9e6, 2})
}

func TestADamagedProfileIsNotBelieved(t *testing.T) {
	withProfile := func(profile string) *report.Report {
		tr := single().with(format2)
		tr.launch(1, ms)
		return reportOf(t, tr.end(attributes{"omptel.profile": profile}))
	}
	cut := withProfile(`{"time":1000,"host":[{"af`).Runs[0]
	expect.Equal(t, "host", cut.Host, []report.HostPart{})
	expect.Contains(t, strings.Join(cut.Notes, "\n"), "cut short")

	text := textOf(t, withProfile(`{"time":9,"points":[{"name":"\u001b[2J","file":7}],"host":[{"after":1,"before":-3,"time":5},{"at":1,"time":-1}],`+
		`"spans":[{"name":"\u001b[2J","parent":1,"time":4}],"loops":[{"at":9}],"steps":{"count":2,"slowest":[{"extra":[{"at":4}]}],"times":[1]}}`), 0)
	if strings.Contains(text, "\x1b") {
		t.Errorf("an escape in %q", text)
	}
}

func TestTheUserAndTheJobAreShown(t *testing.T) {
	r := reportOf(t, single().with(attributes{
		"process.owner": "ada", "hpc.scheduler": "slurm", "hpc.job.id": "77", "hpc.job.account": "physics", "hpc.job.partition": "gpu",
	}).end())
	expect.Contains(t, textOf(t, r, 0), "User ada, slurm job 77, account physics, partition gpu\n")
	encoded, err := json.Marshal(r)
	must(t, err)
	expect.Contains(t, string(encoded), `"user":"ada","job":{"scheduler":"slurm","id":"77","account":"physics","partition":"gpu"}`)
}

func TestLaunchesWhoseDeviceSpansWereLostKeepTheHostsTime(t *testing.T) {
	tr := single().with(format2)
	for i := range 4 {
		if tr.launch(9, 10*ms); i == 0 {
			tr.at("kernel", 0, 8*ms, line(9), attributes{"omp.operation": "kernel", "omp.device.num": 0})
		}
	}
	run := reportOf(t, tr.end(attributes{"omptel.lost.device_spans": 3})).Runs[0]
	expect.Equal(t, "kernels", []any{run.Total.Kernels.Time, run.TimeSource}, []any{report.Duration(38 * ms), report.MixedClocks})
}

func TestAMemsetThatTheDeviceTimedCountsOnce(t *testing.T) {
	tr, device := single().with(format2), attributes{"omp.device.num": 0}
	tr.operation("memset", 10*ms, line(9), device)
	tr.at("memset", 0, 8*ms, line(9), device, attributes{"omp.operation": "device_memset"})
	expect.Equal(t, "time", reportOf(t, tr.end()).Runs[0].Total.Time, report.Duration(8*ms))
}

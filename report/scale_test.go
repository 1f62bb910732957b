package report_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/omptel/omptel/analysis/profile"
	vocabulary "github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit"
)

// BenchmarkScale runs the built command on 100,000 spans and on a million: ten times the spans,
// ranks or sites. It reports the ratio of their CPU times, which other load disturbs least, and the larger run's peak memory.
func BenchmarkScale(b *testing.B) {
	for _, shape := range []struct {
		name string
		make func(spans int) string
	}{
		{"spans", func(spans int) string { return writeRun(b, 1, spans, 200) }},
		// No two spans of a rank share a line and an operation, so nothing can be summed.
		{"ranks", func(spans int) string { return writeRun(b, spans/1000, 1000, 200) }},
		{"sites", func(spans int) string { return writeRun(b, 50, spans/50, spans) }},
	} {
		small, large := shape.make(100_000), shape.make(1_000_000)
		for _, format := range []string{"text", "html", "perfetto"} {
			b.Run(shape.name+"/"+format, func(b *testing.B) {
				for b.Loop() {
					var short []float64
					for range 3 {
						seconds, _ := measure(b, small, format)
						short = append(short, seconds)
					}
					slices.Sort(short)
					long, peak := measure(b, large, format)
					b.ReportMetric(long/short[1], "x-time-for-10x")
					b.ReportMetric(long, "cpu-s")
					b.ReportMetric(peak, "peak-MB")
				}
			})
		}
	}
}

// BenchmarkAgainstRelease reports on a real run of a million spans, with the built command and with
// the one that OMPTEL_TEST_RELEASE names.
func BenchmarkAgainstRelease(b *testing.B) {
	release := os.Getenv("OMPTEL_TEST_RELEASE")
	if release == "" {
		b.Skip("OMPTEL_TEST_RELEASE does not name an earlier release's omptel")
	}
	const regions = "166667" // of six spans each
	program := testkit.Compile(b, filepath.Join(testkit.Root(b), "bench/programs/launch.c"))
	folder := testkit.Command(b, program, regions, "1").Traced().Env("OMPTEL_FILE=trace.jsonl", "OMPTEL_SPAN_RATE=unlimited").MustRun().Dir
	for b.Loop() {
		start := time.Now()
		before, _ := measureWith(b, release, folder, "text")
		between := time.Now()
		after, peak := measure(b, folder, "text")
		b.ReportMetric(time.Since(between).Seconds()/between.Sub(start).Seconds(), "x-wall")
		b.ReportMetric(after/before, "x-cpu")
		b.ReportMetric(after, "cpu-s")
		b.ReportMetric(peak, "peak-MB")
	}
}

func measure(b *testing.B, folder, format string) (cpuSeconds, peakMB float64) {
	b.Helper()
	return measureWith(b, testkit.Omptel(b), folder, format)
}

func measureWith(b *testing.B, omptel, folder, format string) (cpuSeconds, peakMB float64) {
	b.Helper()
	cmd := exec.Command(omptel, "report", folder, "--format", format)
	cmd.Stderr = os.Stderr
	must(b, cmd.Run())
	state := cmd.ProcessState
	return (state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

func writeRun(b *testing.B, ranks, spansEach, sites int) (folder string) {
	b.Helper()
	const spansInRegion, regionsInBatch = 6, 200
	folder = b.TempDir()
	for rank := range int64(ranks) {
		file, err := os.Create(filepath.Join(folder, fmt.Sprintf("trace.%d.jsonl", rank)))
		must(b, err)
		tr := newTrace("run", rank).with(format2)
		regions, recorder := spansEach/spansInRegion, profile.New(0)
		var before *vocabulary.Point
		for done := 0; done < regions; {
			for last := min(done+regionsInBatch, regions); done < last; done++ {
				tr.now += 10 * µs
				region := vocabulary.Region{Kind: vocabulary.Target, Site: &vocabulary.Site{File: "/src/app.c", Line: done%sites + 1, Function: "main"}}
				region.Start = int64(tr.now)
				tr.mapLoop(1, region.Site.Line, "u[0:n]", 8000)
				if region.End = int64(tr.now); done < sites {
					point := &vocabulary.Point{Name: "target", Site: region.Site, Number: done + 1}
					recorder.Stretch(&vocabulary.Stretch{Start: region.Start - int64(10*µs), End: region.Start, After: before, Before: point, Times: 1})
					recorder.Stretch(&vocabulary.Stretch{Start: region.Start, End: region.End, At: point})
					before = point
				}
			}
			if done == regions {
				tr.end(attributes{"omptel.profile": recorder.Encode(int64(tr.now))})
			}
			_, err := file.Write(tr.encode(b))
			must(b, err)
			tr.spans.RemoveIf(func(ptrace.Span) bool { return true })
		}
		must(b, file.Close())
	}
	return folder
}

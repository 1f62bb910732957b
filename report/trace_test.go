package report_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

const (
	epoch = 1_800_000_000 * time.Second
	µs    = time.Microsecond
	ms    = time.Millisecond
)

type attributes = map[string]any

// trace makes up the spans of one process, one after another.
type trace struct {
	ptrace.Traces
	spans  ptrace.SpanSlice
	now    time.Duration
	lastID uint64
}

func newTrace(run string, rank int64) *trace {
	tr := &trace{Traces: ptrace.NewTraces()}
	resource := tr.ResourceSpans().AppendEmpty()
	identity := resource.Resource().Attributes()
	identity.PutStr("omptel.run.id", run)
	identity.PutStr("service.name", "app")
	identity.PutStr("host.name", "node1")
	identity.PutInt("process.pid", 100+rank)
	if rank != saved.None {
		identity.PutInt("mpi.rank", rank)
		tr.lastID = uint64(rank) << 32
	}
	scope := resource.ScopeSpans().AppendEmpty()
	scope.Scope().SetName(spans.ScopeName)
	tr.spans = scope.Spans()
	return tr
}

// with sets attributes of the resource.
func (tr *trace) with(set attributes) *trace {
	for key, value := range set {
		_ = tr.ResourceSpans().At(0).Resource().Attributes().PutEmpty(key).FromRaw(value) // tests give plain values
	}
	return tr
}

var format2 = attributes{"omptel.format": 2}

func single() *trace { return newTrace("run", saved.None) }

// at adds a span with times of the test's choice.
func (tr *trace) at(name string, start, end time.Duration, sets ...attributes) ptrace.Span {
	span := tr.spans.AppendEmpty()
	tr.lastID++
	span.SetTraceID(pcommon.TraceID{1})
	span.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, tr.lastID)))
	span.SetName(name)
	span.SetStartTimestamp(pcommon.Timestamp(epoch + start))
	span.SetEndTimestamp(pcommon.Timestamp(epoch + end))
	all := attributes{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	if err := span.Attributes().FromRaw(all); err != nil {
		panic(err)
	}
	return span
}

func (tr *trace) next(name string, length time.Duration, sets ...attributes) ptrace.Span {
	tr.now += length
	return tr.at(name, tr.now-length, tr.now, sets...)
}

func line(number int) attributes {
	return attributes{"code.file.path": "/src/app.c", "code.line.number": number, "code.function.name": "main", "thread.id": 7}
}

func (tr *trace) operation(name string, length time.Duration, sets ...attributes) ptrace.Span {
	return tr.next(name, length, append(sets, attributes{"omp.operation": name})...)
}

func (tr *trace) launch(at int, length time.Duration) ptrace.Span {
	return tr.operation("submit", length, line(at), attributes{"omp.device.num": 0})
}

// move adds a data operation on device 0 that takes a microsecond.
func (tr *trace) move(operation string, at int, variable string, bytes int, again bool) ptrace.Span {
	set := attributes{"omp.variable": variable, "omp.bytes": bytes, "omp.src.device.num": -1, "omp.dest.device.num": 0}
	if operation == "transfer_from_device" || operation == "delete" {
		set["omp.src.device.num"], set["omp.dest.device.num"] = 0, -1
	}
	if again {
		set["omptel.remapped.count"] = 1
	}
	return tr.operation(operation, µs, line(at), set)
}

// region wraps whatever body adds, and takes a microsecond more.
func (tr *trace) region(operation string, at int, body func()) {
	start := tr.now
	body()
	tr.now += µs
	tr.at(operation, start, tr.now, line(at), attributes{"omp.operation": operation, "omp.device.num": 0})
}

// mapLoop runs `target map(tofrom: variable)` on the same range. Like the sidecar, it takes more
// than ten times for a finding.
func (tr *trace) mapLoop(times, at int, variable string, bytes int) {
	for range times {
		tr.region("target", at, func() {
			tr.move("alloc", at, variable, bytes, false)
			tr.move("transfer_to_device", at, variable, bytes, false)
			tr.launch(at, 10*µs)
			tr.move("transfer_from_device", at, variable, bytes, false)
			tr.move("delete", at, variable, bytes, false)
		})
	}
	if times > 10 {
		tr.with(format2).at("finding", 0, 0, line(at), attributes{
			"omptel.role": "finding", "omptel.finding.kind": "repeated_mapping", "omp.variable": variable, "omptel.finding.revision": 1,
			"omptel.finding.count": times, "omptel.finding.bytes": 2 * times * bytes, "omptel.finding.duration": times * int(4*µs),
			"omptel.finding.evidence": fmt.Sprintf("Allocated, copied and freed %d times.", times),
			"omptel.finding.advice":   "Map " + variable + " once, in a `target data` region around the loop.",
		})
	}
}

func (tr *trace) mpi(call string, length time.Duration, sets ...attributes) ptrace.Span {
	return tr.next(call, length, append(sets, attributes{"mpi.operation": call, "thread.id": 7})...)
}

func (tr *trace) end(sets ...attributes) *trace {
	tr.at("app", 0, tr.now, append(sets, attributes{"omptel.role": "process"})...)
	return tr
}

func (tr *trace) encode(t testing.TB) []byte {
	t.Helper()
	encoded, err := (&ptrace.JSONMarshaler{}).MarshalTraces(tr.Traces)
	must(t, err)
	return append(encoded, '\n')
}

func save(t testing.TB, traces ...*trace) []string {
	t.Helper()
	var files []string
	for _, tr := range traces {
		files = append(files, saveAs(t, "trace.jsonl", tr.encode(t)))
	}
	return files
}

func saveAs(t testing.TB, name string, content []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(file, content, 0o600))
	return file
}

func read(files []string, each func(*saved.Span)) (warnings []string, err error) {
	err = saved.Read(files, saved.Options{
		Warn:     func(line string) { warnings = append(warnings, line) },
		Progress: func(_, _ int64) {},
	}, each)
	return warnings, err
}

func reportOfFiles(t testing.TB, files ...string) *report.Report {
	t.Helper()
	builder := report.NewBuilder()
	warnings, err := read(files, builder.Add)
	must(t, err)
	if len(warnings) > 0 {
		t.Fatalf("warnings: %q", warnings)
	}
	return builder.Report()
}

func reportOf(t testing.TB, traces ...*trace) *report.Report {
	t.Helper()
	return reportOfFiles(t, save(t, traces...)...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

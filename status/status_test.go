package status_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/status"
	"github.com/omptel/omptel/storage/tracefile"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

const second = time.Second

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func nanos(at time.Duration) int64 { return epoch.Add(at).UnixNano() }

type attributes map[string]any

func (a attributes) String() string {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(a)) {
		value := fmt.Sprintf(`"intValue":"%v"`, a[key])
		switch v := a[key].(type) {
		case string:
			quoted, _ := json.Marshal(v)
			value = `"stringValue":` + string(quoted)
		case bool:
			value = fmt.Sprintf(`"boolValue":%v`, v)
		}
		all = append(all, fmt.Sprintf(`{"key":%q,"value":{%s}}`, key, value))
	}
	return "[" + strings.Join(all, ",") + "]"
}

// rank appends to a trace file as a sidecar does. Its times count from the epoch.
type rank struct {
	t        testing.TB
	path     string
	resource attributes
	start    time.Duration
	serial   int
}

func newJob(t testing.TB, folder, run, extension string, size int, start time.Duration) (ranks []*rank) {
	for number := range size {
		ranks = append(ranks, &rank{t: t, path: filepath.Join(folder, fmt.Sprint("t.", number, extension)), start: start, resource: attributes{
			spans.KeyRunID: run, "service.name": "app", "service.instance.id": fmt.Sprint(run, "-", number, "-", start),
			spans.KeyMPIRank: number, spans.KeyMPISize: size, spans.KeyFormat: spans.Format,
		}})
	}
	return ranks
}

func (r *rank) span(role string, start, end time.Duration, sets ...attributes) string {
	all := attributes{spans.KeyRole: role}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	r.serial++
	return fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","name":"span","startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":%v}`,
		1, r.serial, nanos(start), nanos(end), all)
}

func (r *rank) line(all ...string) []byte {
	line := fmt.Appendf(nil, `{"resourceSpans":[{"resource":{"attributes":%v},"scopeSpans":[{"scope":{"name":%q},"spans":[%s]}]}]}`+"\n",
		r.resource, spans.ScopeName, strings.Join(all, ","))
	if strings.HasSuffix(r.path, ".gz") {
		return append(packed(line), tracefile.Seal...)
	}
	return line
}

func packed(text []byte) []byte {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = writer.Write(text)
	_ = writer.Close()
	return out.Bytes()
}

func (r *rank) append(text []byte) {
	file, err := os.OpenFile(r.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	testkit.Must(r.t, err)
	_, err = file.Write(text)
	testkit.Must(r.t, err)
	testkit.Must(r.t, file.Close())
}

func (r *rank) heartbeat(at time.Duration, step int, sets ...attributes) string {
	return r.span(spans.RoleHeartbeat, at, at, append([]attributes{{
		spans.KeyStep: step, spans.KeyHeartbeatInterval: int64(4500 * time.Millisecond), spans.KeyHeartbeatProcessStart: nanos(r.start),
		spans.KeyHeartbeatLastEvent: nanos(at), spans.KeyHeartbeatPace: `{"now":5,"earlier":20,"shares":[{"name":"target a.c:3","share":1}]}`,
	}}, sets...)...)
}

func (r *rank) beat(at time.Duration, step int, sets ...attributes) {
	r.append(r.line(r.heartbeat(at, step, sets...)))
}

func (r *rank) end(at time.Duration, set attributes) {
	r.append(r.line(r.span(spans.RoleProcess, r.start, at, set)))
}

func receiving(peer int) attributes {
	return attributes{spans.KeyOpenOperation: "MPI_Recv", spans.KeyOpenPeers: fmt.Sprintf(`["%d"]`, peer), spans.KeyFile: "a.c", spans.KeyLine: 9}
}

func since(at time.Duration) attributes {
	return attributes{spans.KeyHeartbeatOpenSince: nanos(at), spans.KeyHeartbeatLastEvent: nanos(at)}
}

// watcher keeps its place in the files from one look to the next.
type watcher struct {
	t        testing.TB
	board    status.Board
	files    status.Files
	warnings []string
}

func watch(t testing.TB, path string) *watcher {
	w := &watcher{t: t}
	w.files = status.Files{Paths: []string{path}, Warn: func(line string) { w.warnings = append(w.warnings, line) }}
	return w
}

func (w *watcher) look(at time.Duration) []status.Run {
	w.t.Helper()
	testkit.Must(w.t, w.files.Update(&w.board, epoch.Add(at)))
	return w.board.Runs(epoch.Add(at))
}

// expect requires the same of this watcher and of one that has just begun.
func (w *watcher) expect(at time.Duration, state status.State, phrases ...string) {
	w.t.Helper()
	runs := w.look(at)
	expect.Equal(w.t, "a first look", status.Paragraphs(watch(w.t, w.files.Paths[0]).look(at)), status.Paragraphs(runs))
	if len(runs) != 1 || runs[0].State != state || len(w.warnings) > 0 {
		w.t.Fatalf("at %v, want one run that is %s; got %q and the warnings %q", at, state, status.Paragraphs(runs), w.warnings)
	}
	for _, phrase := range phrases {
		if !strings.Contains(runs[0].Line(), phrase) {
			w.t.Errorf("at %v, %q lacks %q", at, runs[0].Line(), phrase)
		}
	}
}

func startJob(t *testing.T, extension string, size int) (*watcher, []*rank) {
	folder := t.TempDir()
	job := newJob(t, folder, "r", extension, size, 0)
	for _, r := range job {
		r.beat(10*second, 200)
	}
	return watch(t, folder), job
}

func TestAJobRunsDeadlocksAndIsKilled(t *testing.T) {
	for _, extension := range []string{".jsonl", ".jsonl.gz"} {
		w, job := startJob(t, extension, 2)
		w.expect(12*second, status.Running, "app on 2 ranks, run r", "Step 200, at 5 steps a second. Earlier it made 20 steps a second",
			"Last heard from 2.0 s ago", "Lately: 100% target a.c:3")
		for i, r := range job {
			r.append(r.line(r.span(spans.RoleOpen, 11*second, 16*second, receiving(1-i))))
		}
		w.expect(17*second, status.Stalled, "MPI_Recv at a.c:9", "rank 0 waits for rank 1, which waits for rank 0")
		for i, r := range job { // by now the notices are far back in the files
			r.beat(time.Hour, 204, receiving(1-i), since(11*second))
		}
		w.expect(time.Hour+11*second, status.Stalled, "Step 204. Earlier it made", "waiting for one another", "deadlock")
		w.expect(time.Hour+13*second, status.Silent, "killed together with its sidecar", "deadlock")
		for _, r := range job {
			r.end(time.Hour+second, attributes{spans.KeyExitSignal: "SIGTERM"})
		}
		w.expect(2*time.Hour, status.Failed, "SIGTERM", "deadlock", "It ended 59 min ago, after 1 h 0 min")
	}
}

func TestAWaitThatEndsIsNoStall(t *testing.T) {
	for _, told := range []bool{true, false} {
		w, job := startJob(t, ".jsonl", 2)
		job[0].beat(17*second, 204, receiving(1), since(11*second))
		job[1].beat(17*second, 204, since(11*second))
		w.expect(17*second, status.Stalled, "Rank 1 is the odd one out", "waiting for rank 1")
		for i, r := range job {
			if open := []attributes{receiving(1), nil}[i]; told {
				r.append(r.line(r.span(spans.RoleOpen, 11*second, 18*second, open, attributes{spans.KeyOpenEnded: true})))
			} else {
				r.beat(21*second, 260)
			}
		}
		w.expect(21*second, status.Running)
	}
}

func TestStates(t *testing.T) {
	const now = 60 * second
	stepping := func(job []*rank) {
		for _, r := range job {
			r.beat(now, 900)
		}
	}
	kernel := attributes{spans.KeyOpenOperation: "target", spans.KeyFile: "a.c", spans.KeyLine: 3}
	inFirstKernel := func(start time.Duration) func(job []*rank) {
		return func(job []*rank) {
			for i, r := range job {
				r.beat(now, 1, []attributes{kernel, receiving(0), receiving(0)}[i], since(start), attributes{spans.KeyHeartbeatPace: "{}"})
			}
		}
	}
	for name, c := range map[string]struct {
		story  func(job []*rank)
		state  status.State
		phrase string
	}{
		"all ranks end": {func(job []*rank) {
			for _, r := range job {
				r.end(20*second, attributes{spans.KeyExitCode: 0, spans.KeySteps: 400})
			}
		}, status.Ended, "Step 400 was the last"},
		"one rank's end is missing": {func(job []*rank) {
			job[0].end(20*second, nil)
			job[1].end(20*second, nil)
		}, status.Silent, "did not say that it ended"},
		"one rank crashes": {func(job []*rank) {
			job[0].end(now, attributes{spans.KeyExitSignal: "SIGSEGV"})
			stepping(job[1:])
		}, status.Failed, "Rank 0 died of SIGSEGV"},
		"a node is lost": {func(job []*rank) {
			job[0].beat(now, 200, receiving(2), since(11*second))
			job[1].beat(now, 200, receiving(2), since(11*second))
		}, status.Stalled, "No heartbeat has come lately from rank 2"},
		"a master waits for its workers": {func(job []*rank) {
			job[0].beat(now, 200, receiving(1), since(11*second))
			stepping(job[1:])
		}, status.Running, "Rank 0 has been in MPI_Recv"},
		"a first kernel is long":      {inFirstKernel(11 * second), status.Running, "Nothing shows yet whether that is long"},
		"a first kernel is very long": {inFirstKernel(0), status.Stalled, "in the target region at a.c:3"},
		"a kernel is far longer than a step": {func(job []*rank) {
			for _, r := range job {
				r.beat(now, 200, kernel, since(11*second))
			}
		}, status.Stalled, "in the target region at a.c:3"},
		"all ranks stay in host code": {func(job []*rank) {
			for _, r := range job {
				r.beat(now, 200, since(11*second))
			}
		}, status.Stalled, "in host code for 49 s, though a step used to take 50.0 ms"},
		"steps take minutes": {func(job []*rank) {
			for _, r := range job {
				r.beat(now, 200, since(11*second), attributes{spans.KeyHeartbeatPace: `{"now":0.005,"earlier":0.005}`})
			}
		}, status.Running, "a step every 3 min"},
		"heartbeats are rare": {func(job []*rank) {
			for _, r := range job {
				r.beat(11*second, 200, attributes{spans.KeyHeartbeatInterval: int64(30 * time.Minute)})
			}
		}, status.Running, "Last heard from 49 s ago"},
		"one rank is slow": {func(job []*rank) {
			stepping(job[:1])
			for _, r := range job[1:] {
				r.beat(now, 900, attributes{spans.KeyHeartbeatPace: `{"shares":[{"name":"MPI_Barrier\u001b","share":0.8}]}`})
			}
		}, status.Running, "80% of its time in MPI, but rank 0 only 0%. It spends 100% in target a.c:3"},
		"each rank forks a child that ends": {func(job []*rank) {
			for i, child := range newJob(t, t.TempDir(), "r", ".jsonl", 3, now-2*second) {
				job[i].beat(now-3*second, 900)
				child.path = job[i].path + ".child.jsonl"
				child.end(now, nil)
			}
		}, status.Running, "Step 900"},
		"it is run again under the same id": {func(job []*rank) {
			job[0].end(20*second, attributes{spans.KeyExitCode: 1})
			stepping(newJob(t, filepath.Dir(job[0].path), "r", ".jsonl", 3, 30*second))
		}, status.Running, "30 s into the run"},
	} {
		t.Run(name, func(t *testing.T) {
			w, job := startJob(t, ".jsonl", 3)
			c.story(job)
			w.expect(now, c.state, c.phrase)
			if line := w.look(now)[0].Line(); strings.Contains(line, "\x1b") {
				t.Errorf("%q can steer a terminal", line)
			}
		})
	}
}

func TestRunsThatShareAFileComeNewestFirst(t *testing.T) {
	folder := t.TempDir()
	for i, run := range []string{"b", "c", "a"} {
		r := newJob(t, folder, run, ".jsonl", 1, time.Duration(i)*time.Hour)[0]
		for beat := range 50 {
			r.beat(r.start+time.Duration(beat)*second, beat)
		}
		if run == "b" {
			r.end(time.Minute, nil)
		}
	}
	var got []string
	for _, run := range watch(t, folder).look(2*time.Hour + 50*second) {
		got = append(got, fmt.Sprint(run.ID, " ", run.State, " ", run.Step))
	}
	expect.Equal(t, "runs", got, []string{"a running 49", "c silent 49", "b ended 49"})
}

func TestALineThatIsBeingWrittenIsReadOnceItIsWhole(t *testing.T) {
	for _, extension := range []string{".jsonl", ".jsonl.gz"} {
		w, job := startJob(t, extension, 1)
		line := job[0].line(job[0].heartbeat(14*second, 280))
		job[0].append(line[:len(line)/2])
		w.expect(15*second, status.Running, "Step 200")
		job[0].append(line[len(line)/2:])
		w.expect(15*second, status.Running, "Step 280")
	}
}

func TestFilesThatCannotBeReadBackwardsAreReadWhole(t *testing.T) {
	for name, rewrite := range map[string]func([]byte) []byte{
		"packed afterwards": packed,
		"indented": func(line []byte) []byte {
			var out bytes.Buffer
			testkit.Must(t, json.Indent(&out, line, "", " "))
			return out.Bytes()
		},
		"without a line end": bytes.TrimSpace,
	} {
		t.Run(name, func(t *testing.T) {
			w, job := startJob(t, ".jsonl", 1)
			testkit.Must(t, os.WriteFile(job[0].path, rewrite(job[0].line(job[0].heartbeat(10*second, 7))), 0o600))
			w.expect(11*second, status.Running, "Step 7,")
		})
	}
}

// writeWeek leaves a hole where the middle of the week would be. The hole takes no space, and reading
// it would give a warning. The lines after it are those of a busy rank at the default rate.
func writeWeek(t testing.TB, ranks int, extension string) (folder string) {
	const week, fileBytes, spansInLine, lines = 7 * 24 * time.Hour, 3 << 30, 60, 3
	folder = t.TempDir()
	for _, r := range newJob(t, folder, "r", extension, ranks, 0) {
		r.beat(4*second, 80)
		testkit.Must(t, os.Truncate(r.path, fileBytes))
		call := r.span("", week-9*second, week-8*second, receiving(0), attributes{spans.KeyMPIOperation: "MPI_Recv", spans.KeyFunction: "exchange"})
		line := r.line(append(slices.Repeat([]string{call}, spansInLine), r.heartbeat(week, 12_000_000))...)
		r.append(bytes.Repeat(line, lines))
	}
	return folder
}

func TestOnlyTheEndsOfFilesAreRead(t *testing.T) {
	for _, extension := range []string{".jsonl", ".jsonl.gz"} {
		watch(t, writeWeek(t, 2, extension)).expect(7*24*time.Hour, status.Running, "Step 12,000,000", "7 days 0 h into the run")
	}
}

// BenchmarkWeekOf1000Ranks is one whole answer, and then one more look of a watch when nothing is new.
func BenchmarkWeekOf1000Ranks(b *testing.B) {
	for _, extension := range []string{".jsonl", ".jsonl.gz"} {
		folder := writeWeek(b, 1000, extension)
		var w *watcher
		b.Run("first"+extension, func(b *testing.B) {
			for b.Loop() {
				w = watch(b, folder)
				if runs := w.look(7 * 24 * time.Hour); runs[0].Ranks != 1000 || runs[0].State != status.Running || len(w.warnings) > 0 {
					b.Fatal(runs[0].Line(), w.warnings)
				}
			}
			if each := b.Elapsed() / time.Duration(b.N); each > 2*second {
				b.Errorf("an answer took %v", each)
			}
		})
		b.Run("again"+extension, func(b *testing.B) {
			if w == nil {
				w = watch(b, folder)
			}
			for b.Loop() {
				w.look(7 * 24 * time.Hour)
			}
		})
	}
}

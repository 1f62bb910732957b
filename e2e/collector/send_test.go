package collector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/omptel/omptel/testkit"
)

// send prepares `omptel send` in a folder.
func send(t *testing.T, dir string, args ...string) *testkit.Cmd {
	return testkit.Command(t, testkit.Omptel(t), append([]string{"send"}, args...)...).In(dir)
}

// spooledRun returns a folder whose omptel-spool holds 200 regions, in a dozen lines or more.
func spooledRun(t *testing.T) string {
	return regions(t, 200).To(stopped(t)).Env("OTEL_BSP_MAX_EXPORT_BATCH_SIZE=100").MustRun().Dir
}

func requireFailure(t *testing.T, result testkit.Result, code int, texts ...string) {
	t.Helper()
	if result.ExitCode != code {
		t.Errorf("want status %d: %v", code, result)
	}
	requireSaid(t, result, texts...)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestSendEmptiesTheSpoolOnlyOnceItIsAccepted(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, r *testkit.Receiver, env []string) {
		dir := spooledRun(t)
		file := spoolFiles(dir)[0]
		before := read(t, file)

		r.Stop()
		requireFailure(t, send(t, dir, "omptel-spool").Env(env...).Run(), 1, "connection refused", "again")
		restart(t, r)
		r.SetHook(testkit.Always(testkit.Reply{Code: codes.Unauthenticated}))
		requireFailure(t, send(t, dir, "omptel-spool").Env(env...).Run(), 1, filepath.Base(file), "refused by")
		if read(t, file) != before {
			t.Error("the spool file changed")
		}

		r.SetHook(nil)
		requireSaid(t, send(t, dir, "omptel-spool").Env(env...).MustRun(), fmt.Sprintf("Sent %d spans", r.Count()))
		requireSaid(t, send(t, dir, "omptel-spool").Env(env...).MustRun(), "Nothing to send")
		requireWholeRun(t, r.Spans(), 200)
	})
}

func TestInterruptedSendGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	dir, r := spooledRun(t), testkit.StartReceiver(t, testkit.ReceiverOptions{})
	r.SetHook(afterRequests(3, testkit.Hang))
	sending := send(t, dir, "omptel-spool").To(r).Start()
	testkit.Eventually(t, "a request that hangs", func() bool { return len(r.Requests()) > 3 })
	sending.Signal(syscall.SIGINT)
	requireFailure(t, sending.Wait(), 130, "interrupted")

	r.SetHook(nil)
	send(t, dir, "omptel-spool").To(r).MustRun()
	requireWholeRun(t, r.Spans(), 200)
}

func TestSendWaitsForACollectorThatThrottles(t *testing.T) {
	t.Parallel()
	dir, r := spooledRun(t), testkit.StartReceiver(t, testkit.ReceiverOptions{})
	r.SetHook(func(context.Context, testkit.Request) testkit.Reply {
		r.SetHook(nil)
		return testkit.Reply{Code: codes.ResourceExhausted, RetryAfter: 300 * time.Millisecond}
	})
	requireSaid(t, send(t, dir, "omptel-spool").To(r).MustRun(), "waiting for")
	requireWholeRun(t, r.Spans(), 200)
}

func TestPartlyRejectedSpoolIsSetAside(t *testing.T) {
	t.Parallel()
	dir, r := spooledRun(t), testkit.StartReceiver(t, testkit.ReceiverOptions{})
	file := spoolFiles(dir)[0]
	before := read(t, file)
	r.SetHook(afterRequests(2, testkit.Always(testkit.Reply{Rejected: 1, Message: "too old"})))
	requireFailure(t, send(t, dir, "omptel-spool").To(r).Run(), 1, "1 span was rejected", "too old")
	requests := len(r.Requests())
	requireSaid(t, send(t, dir, "omptel-spool").To(r).MustRun(), "is skipped")
	if read(t, file+".rejected") != before || len(r.Requests()) != requests {
		t.Error("the file was changed, or sent again")
	}
}

func TestSendLeavesTheSpoolOfARunningProgram(t *testing.T) {
	t.Parallel()
	program, input := pause(t, regions(t, 10, 10).To(stopped(t)))
	testkit.Eventually(t, "a notice", func() bool { return strings.Contains(program.Stderr(), "keeping spans in") })
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	requireSaid(t, send(t, program.Dir, "omptel-spool").To(r).MustRun(), "still using it", "Sent 0 spans")
	_ = input.Close()
	program.Wait()
	send(t, program.Dir, "omptel-spool").To(r).MustRun()
	requireWholeRun(t, r.Spans(), 20)
}

func TestTraceFilesAreSentAndKeptAndOneBadFileStopsNothing(t *testing.T) {
	t.Parallel()
	dir, r := regions(t, 10).Env("OMPTEL_FILE=traces/t.jsonl").MustRun().Dir, testkit.StartReceiver(t, testkit.ReceiverOptions{})
	path := filepath.Join(dir, "traces/t.jsonl")
	cutOff := read(t, path) + read(t, path)[:300]
	write(t, path, cutOff)
	write(t, filepath.Join(dir, "traces/other.json"), `{"name":"no trace"}`)
	result := send(t, dir, "--endpoint", r.Endpoint(testkit.GRPC), "traces").Env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=overridden").Run()
	requireFailure(t, result, 1, "is cut off", "other.json: line 1: not OTLP JSON")
	requireWholeRun(t, r.Spans(), 10)
	if read(t, path) != cutOff {
		t.Error("the trace file changed")
	}
}

func TestSendSplitsADocumentThatIsTooLargeForOneRequest(t *testing.T) {
	t.Parallel()
	dir := regions(t, 2500).Env("OMPTEL_FILE=t.jsonl").MustRun().Dir
	type request struct {
		ResourceSpans []json.RawMessage `json:"resourceSpans"`
	}
	var whole request
	for line := range strings.Lines(read(t, filepath.Join(dir, "t.jsonl"))) {
		var part request
		if err := json.Unmarshal([]byte(line), &part); err != nil {
			t.Fatal(err)
		}
		whole.ResourceSpans = append(whole.ResourceSpans, part.ResourceSpans...)
	}
	document, _ := json.Marshal(map[string]request{"result": whole})
	write(t, filepath.Join(dir, "download.json"), string(document))

	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	send(t, dir, "download.json").To(r).MustRun()
	requireWholeRun(t, r.Spans(), 2500)
	if resources := r.Spans().Filter(func(s testkit.Span) bool { return s.Resource.Text("service.name") == "regions" }); len(resources) != r.Count() || len(r.Requests()) < 4 {
		t.Errorf("%d requests, and %d of %d spans have their resource", len(r.Requests()), len(resources), r.Count())
	}
}

// The files stand for what users have on disk. Add others beside them, but never change one.
func TestSpoolsOfEarlierReleasesAreSent(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"omptel-first-release.spool.jsonl", "omptel-6f002ab.spool.jsonl"} {
		dir, r := t.TempDir(), testkit.StartReceiver(t, testkit.ReceiverOptions{})
		write(t, filepath.Join(dir, "omptel-spool", name), read(t, "testdata/"+name))
		send(t, dir, "omptel-spool").Env(r.Env(testkit.HTTPJSON)...).MustRun()
		requireWholeRun(t, r.Spans(), 2)
		if left := spoolFiles(dir); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
}

func TestSendExplainsBadArguments(t *testing.T) {
	t.Parallel()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	requireFailure(t, send(t, t.TempDir()).To(r).Run(), 1, "needs a file or folder")
	requireFailure(t, send(t, t.TempDir(), "absent").To(r).Run(), 1, "absent: no such file")
	requireFailure(t, send(t, t.TempDir(), "--endpoint", "jaeger", ".").To(r).Run(), 1, `--endpoint="jaeger" is not valid`)
}

func TestLineThatTheCollectorCallsInvalidHoldsBackNoOther(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, r *testkit.Receiver, env []string) {
		dir := spooledRun(t)
		r.SetHook(afterRequests(2, func(context.Context, testkit.Request) testkit.Reply {
			r.SetHook(nil)
			return testkit.Reply{Code: codes.InvalidArgument}
		}))
		requireFailure(t, send(t, dir, "omptel-spool").Env(env...).Run(), 1, "refused by")
		if left := read(t, spoolFiles(dir)[0]); strings.Count(left, "\n") != 1 {
			t.Errorf("%d lines are left", strings.Count(left, "\n"))
		}
		send(t, dir, "omptel-spool").Env(env...).MustRun()
		requireWholeRun(t, r.Spans(), 200)
	})
}

func TestDamagedLineHoldsBackNoOtherAndRepeatsNone(t *testing.T) {
	t.Parallel()
	lines := slices.Collect(strings.Lines(read(t, spoolFiles(spooledRun(t))[0])))
	for name, damage := range map[string]string{
		"garbage":             "\x01\xff no JSON\n",
		"a bad id":            strings.Replace(lines[0], `"spanId":"`, `"spanId":"zz`, 1),
		"a lost beginning":    lines[0][100:],
		"cut, with no ending": lines[0][:500],
	} {
		t.Run(name, func(t *testing.T) {
			dir, r := t.TempDir(), testkit.StartReceiver(t, testkit.ReceiverOptions{})
			write(t, filepath.Join(dir, "omptel-spool/omptel-1.spool.jsonl"),
				damage+lines[0]+damage+strings.Join(lines[1:8], "")+damage+strings.Join(lines[8:], ""))
			r.SetHook(afterRequests(4, testkit.Always(testkit.Reply{Code: codes.Unauthenticated})))
			requireFailure(t, send(t, dir, "omptel-spool").To(r).Run(), 1, "line 1 is ", "refused by")
			r.SetHook(nil)
			send(t, dir, "omptel-spool").To(r).Run() // whose status depends on the damage that is left
			requireSaid(t, send(t, dir, "omptel-spool").To(r).MustRun(), "Nothing to send")
			requireWholeRun(t, r.Spans(), 200)
		})
	}
}

func TestDamageGivesStatus1ButACutLineDoesNot(t *testing.T) {
	t.Parallel()
	line, _, _ := strings.Cut(read(t, "testdata/omptel-first-release.spool.jsonl"), "\n")
	for before, code := range map[string]int{"garbage\n": 1, line[:300] + "\n": 0} {
		dir, r := t.TempDir(), testkit.StartReceiver(t, testkit.ReceiverOptions{})
		write(t, filepath.Join(dir, "t.jsonl"), before+line)
		requireFailure(t, send(t, dir, "t.jsonl").To(r).Run(), code, "t.jsonl: line 1 is", "1 of 1 sent")
	}
}

func TestControlCharactersAreNeverPrintedRaw(t *testing.T) {
	t.Parallel()
	const name = "a\x1b[2J\a\u009bb"
	r := stopped(t)
	ran := regions(t, 1).To(r).Env("OMPTEL_SPOOL_DIR=" + name).MustRun()
	restart(t, r)
	r.SetHook(testkit.Always(testkit.Reply{Code: codes.PermissionDenied, Message: name}))
	testkit.Must(t, os.Mkdir(filepath.Join(ran.Dir, name+"empty"), 0o700))
	results := []testkit.Result{ran}
	for _, path := range []string{name, name + "empty", name + "absent"} {
		results = append(results, send(t, ran.Dir, path).To(r).Run())
	}
	for _, result := range results {
		if said := result.Stdout + result.Stderr; strings.ContainsAny(said, "\x1b\a\u009b") || !strings.Contains(said, "[2J") {
			t.Errorf("it said %q", said)
		}
	}
}

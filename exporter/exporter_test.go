package exporter

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// run is an exporter, the lines that it has printed, and the spans that it was given.
type run struct {
	*Exporter
	added int

	mutex sync.Mutex
	lines []string
}

func start(t *testing.T, settings config.Config) *run { return startFor(t, os.Getpid(), settings) }

func startFor(t *testing.T, pid int, settings config.Config) *run {
	r, options := &run{}, Options{Config: settings, PID: pid}
	options.Notify = func(line string) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.lines = append(r.lines, line)
	}
	if options.SpoolDir == "" {
		options.SpoolDir = filepath.Join(t.TempDir(), "spool")
	}
	if options.DiskLimit == 0 {
		options.DiskLimit = 1 << 30
	}
	options.Limits, options.ResourceAttributes = defaultLimits(), []spans.Attribute{spans.String("service.name", "test")}
	r.Exporter = New(options)
	return r
}

func (r *run) add(count int) *run {
	for range count {
		r.Add(transferSpan(r.added))
		r.added++
	}
	if r.full() {
		r.Tick(time.Now())
	}
	return r
}

// finish waits as long as it takes, and returns all that was printed.
func (r *run) finish() string {
	r.Close(time.Now().Add(testkit.Patience))
	return strings.Join(r.lines, "\n")
}

func (r *run) spoolFiles() []string {
	files, _ := filepath.Glob(filepath.Join(r.options.SpoolDir, "*"))
	return files
}

func collectorAt(receiver *testkit.Receiver, protocol string) *config.Collector {
	if protocol == testkit.GRPC {
		return &config.Collector{Protocol: protocol, Endpoint: receiver.Address(protocol)}
	}
	return &config.Collector{Protocol: protocol, Endpoint: receiver.Endpoint(protocol) + "/v1/traces"}
}

func eachProtocol(t *testing.T, test func(t *testing.T, receiver *testkit.Receiver, collector *config.Collector)) {
	for _, protocol := range []string{testkit.GRPC, testkit.HTTPProtobuf, testkit.HTTPJSON} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			test(t, receiver, collectorAt(receiver, protocol))
		})
	}
}

func requireEachOnce(t *testing.T, all testkit.Spans, count int) {
	t.Helper()
	if len(all) != count || len(all.Unique()) != count {
		t.Fatalf("got %d spans, %d of them distinct; want %d", len(all), len(all.Unique()), count)
	}
}

func TestAddAllocatesNothing(t *testing.T) {
	r, span := start(t, config.Config{File: os.DevNull}).add(10_000), transferSpan(0)
	defer r.finish()
	span.Attributes = append(span.Attributes, spans.List("list", "a,b"), spans.ID("id", 1), spans.Double("double", 1), spans.True("flag"))
	// AllocsPerRun rounds down, so each run is a hundred spans.
	if allocations := testing.AllocsPerRun(500, func() {
		for range 100 {
			r.Add(span)
		}
	}); allocations != 0 {
		t.Errorf("%v allocations for 100 spans", allocations)
	}
}

func TestSpansArriveWithTheirResource(t *testing.T) {
	eachProtocol(t, func(t *testing.T, receiver *testkit.Receiver, collector *config.Collector) {
		r := start(t, config.Config{Collector: collector}).add(3000)
		if said := r.finish(); said != "" {
			t.Error(said)
		}
		requireEachOnce(t, receiver.Spans(), 3000)
		if got := receiver.Spans()[0].Resource.Text("service.name"); got != "test" {
			t.Errorf("service.name is %q", got)
		}
		if _, err := os.Stat(r.options.SpoolDir); err == nil {
			t.Error("a spool folder was made")
		}
	})
}

func TestBatchGoesWhenItsDelayIsOver(t *testing.T) {
	r := start(t, config.Config{File: os.DevNull, BatchDelay: time.Second}).add(1)
	defer r.finish()
	now := time.Now()
	for _, step := range []struct {
		after time.Duration
		open  int
	}{{0, 1}, {999 * time.Millisecond, 1}, {time.Second, 0}} {
		if r.Tick(now.Add(step.after)); r.count != step.open {
			t.Errorf("after %v, %d spans wait", step.after, r.count)
		}
	}
}

func TestFlushDoesNotWaitForTheDelay(t *testing.T) {
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	r := start(t, config.Config{Collector: collectorAt(receiver, testkit.GRPC), BatchDelay: time.Hour}).add(1)
	defer r.finish()
	r.Flush()
	testkit.Eventually(t, "the span", func() bool { return receiver.Count() == 1 })
}

func TestThrottleIsObeyed(t *testing.T) {
	eachProtocol(t, func(t *testing.T, receiver *testkit.Receiver, collector *config.Collector) {
		var throttled atomic.Bool
		receiver.SetHook(func(context.Context, testkit.Request) testkit.Reply {
			if throttled.Swap(true) {
				return testkit.Reply{}
			}
			return testkit.Reply{Code: codes.ResourceExhausted, RetryAfter: time.Second}
		})
		start(t, config.Config{Collector: collector}).add(10).finish()
		requireEachOnce(t, receiver.Spans(), 10)
		if requests := receiver.Requests(); len(requests) != 2 || requests[1].Time.Sub(requests[0].Time) < time.Second {
			t.Errorf("requests: %v", requests)
		}
	})
}

func TestThrottlePastTheDeadlineIsNotWaitedFor(t *testing.T) {
	eachProtocol(t, func(t *testing.T, receiver *testkit.Receiver, collector *config.Collector) {
		receiver.SetHook(testkit.Always(testkit.Reply{Code: codes.Unavailable, RetryAfter: 2 * time.Hour}))
		r := start(t, config.Config{Collector: collector}).add(10)
		r.Close(time.Now().Add(time.Hour))
		requireEachOnce(t, testkit.ReadFiles(t, r.spoolFiles()...), 10)
	})
}

func TestPartialSuccessIsCountedAndNotSentAgain(t *testing.T) {
	eachProtocol(t, func(t *testing.T, receiver *testkit.Receiver, collector *config.Collector) {
		receiver.SetHook(testkit.Always(testkit.Reply{Rejected: 3, Message: "too old (really)"}))
		r := start(t, config.Config{Collector: collector}).add(10)
		expect.Contains(t, r.finish(), "3 spans were lost", "too old (really)")
		if len(receiver.Requests()) != 1 || r.Lost() != 3 || len(r.spoolFiles()) != 0 {
			t.Errorf("%d requests, %d lost, spool %v", len(receiver.Requests()), r.Lost(), r.spoolFiles())
		}
	})
}

func TestRefusalIsKeptButNotSentAgain(t *testing.T) {
	eachProtocol(t, func(t *testing.T, receiver *testkit.Receiver, collector *config.Collector) {
		collector.Headers = map[string]string{"authorization": "Bearer hunter2"}
		receiver.SetHook(testkit.Always(testkit.Reply{Code: codes.Unauthenticated, Message: "bad token hunter2\n\x1b[31m"}))
		r := start(t, config.Config{Collector: collector}).add(10)
		if said := r.finish(); strings.Contains(said, "hunter2") || strings.Contains(said, "\x1b") || len(receiver.Requests()) != 1 {
			t.Errorf("%d requests, and it said %q", len(receiver.Requests()), said)
		}
		requireEachOnce(t, testkit.ReadFiles(t, r.spoolFiles()...), 10)
	})
}

func TestWebPagesAndRedirectsAreNoSuccess(t *testing.T) {
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	for cause, handler := range map[string]http.Handler{
		"web page": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Jaeger UI")) }),
		"HTTP 307": http.RedirectHandler(collectorAt(receiver, testkit.HTTPProtobuf).Endpoint, http.StatusTemporaryRedirect),
	} {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		r := start(t, config.Config{Collector: &config.Collector{Protocol: testkit.HTTPProtobuf, Endpoint: server.URL}}).add(10)
		expect.Contains(t, r.finish(), cause, "10 spans were not sent")
	}
	if len(receiver.Requests()) > 0 {
		t.Error("the redirect was followed")
	}
}

func TestSpoolIsSentWhenTheCollectorIsBack(t *testing.T) {
	eachProtocol(t, func(t *testing.T, receiver *testkit.Receiver, collector *config.Collector) {
		receiver.Stop()
		r := start(t, config.Config{Collector: collector, BatchSpans: 100}).add(500)
		testkit.Eventually(t, "a spool file", func() bool { return len(r.spoolFiles()) > 0 })
		if err := receiver.Start(); err != nil {
			t.Fatal(err)
		}
		testkit.Eventually(t, "an empty spool", func() bool { return receiver.Count() == 500 && len(r.spoolFiles()) == 0 })
		if said := r.add(1).finish(); strings.Contains(said, "omptel send") {
			t.Error(said)
		}
		requireEachOnce(t, receiver.Spans(), 501)
	})
}

func TestCollectorThatIsBackJustBeforeExitGetsEverything(t *testing.T) {
	eachProtocol(t, func(t *testing.T, receiver *testkit.Receiver, collector *config.Collector) {
		receiver.Stop()
		r := start(t, config.Config{Collector: collector, BatchSpans: 10}).add(10)
		testkit.Eventually(t, "a spool file", func() bool { return len(r.spoolFiles()) > 0 })
		if err := receiver.Start(); err != nil {
			t.Fatal(err)
		}
		r.add(1).finish()
		requireEachOnce(t, receiver.Spans(), 11)
	})
}

func TestSpoolThatWasPartlySentKeepsOnlyTheRest(t *testing.T) {
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	receiver.Stop()
	r := start(t, config.Config{Collector: collectorAt(receiver, testkit.GRPC), BatchSpans: 10}).add(100)
	testkit.Eventually(t, "a spool file", func() bool { return len(r.spoolFiles()) > 0 })
	r.Finishing()
	receiver.SetHook(acceptFirst(3, testkit.Always(testkit.Reply{Code: codes.PermissionDenied})))
	if err := receiver.Start(); err != nil {
		t.Fatal(err)
	}
	expect.Contains(t, r.finish(), "70 spans were not sent")
	requireEachOnce(t, append(testkit.ReadFiles(t, r.spoolFiles()...), receiver.Spans()...), 100)
}

func acceptFirst(requests int64, then testkit.Hook) testkit.Hook {
	var seen atomic.Int64
	return func(ctx context.Context, request testkit.Request) testkit.Reply {
		if seen.Add(1) <= requests {
			return testkit.Reply{}
		}
		return then(ctx, request)
	}
}

func TestBurstBeyondMemoryWaitsInTheSpoolAndArrives(t *testing.T) {
	const burst = 60_000 // three times memoryBytes
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{CountOnly: true})
	release := make(chan struct{})
	receiver.SetHook(func(context.Context, testkit.Request) testkit.Reply {
		<-release
		return testkit.Reply{}
	})
	r := start(t, config.Config{Collector: collectorAt(receiver, testkit.GRPC)}).add(burst)
	testkit.Eventually(t, "four uploads at once", func() bool { return len(receiver.Requests()) == maxUploads })
	testkit.Eventually(t, "a spool file", func() bool { return len(r.spoolFiles()) > 0 })
	close(release)
	if said := r.finish(); said != "" || receiver.Totals()["transfer_to_device"] != (testkit.Total{Count: burst, Bytes: 128 * burst}) {
		t.Errorf("got %v, and it said %q", receiver.Totals(), said)
	}
	expect.Equal(t, "spool files left", len(r.spoolFiles()), 0)
}

func TestFullBacklogWaitsOnlyForAQuickCollector(t *testing.T) {
	for name, c := range map[string]struct{ quick, answers, queued bool }{
		"quick":            {quick: true, answers: true, queued: true},
		"slow":             {answers: true},
		"quick, then hung": {quick: true},
	} {
		r := newRouter(Options{}, &ledger{}, nil)
		r.quick, r.uploaders = c.quick, maxUploads
		full := func() *batch { return &batch{encoded: make([]byte, batchBytes)} }
		for r.backlog.push(full()) {
			continue
		}
		r.uploads = []*upload{{batch: full(), began: awake.Now()}}
		if c.answers {
			r.uploads[0].began = awake.Now().Add(time.Hour) // so that a busy machine cannot make it late
			r.results <- r.uploads[0]
		}
		expect.Equal(t, name+": queued", r.enqueue(t.Context(), full()), c.queued)
	}
}

func TestClosingSpansFitUnderTheDiskLimit(t *testing.T) {
	const limit = 200 << 10
	r := start(t, config.Config{File: filepath.Join(t.TempDir(), "t.jsonl"), DiskLimit: limit})
	for !r.NearDiskLimit() {
		r.add(1)
	}
	if r.settle(); r.Lost() != 0 || r.added < 50 {
		t.Errorf("near the limit after %d spans, with %d lost", r.added, r.Lost())
	}
	r.add(1000).Finishing()
	lost := r.add(3).Lost()
	expect.Contains(t, r.add(1).finish(), spansAre(lost)+" lost", "OMPTEL_DISK_LIMIT")

	written := testkit.ReadFiles(t, r.FilePath())
	requireEachOnce(t, written, r.added-int(lost))
	if info, _ := os.Stat(r.FilePath()); info.Size() > limit || written[len(written)-4].Start != transferSpan(r.added-4).Start {
		t.Errorf("%d bytes, which end in %v", info.Size(), written[len(written)-4:])
	}
}

func TestFileThatWasCutOffIsContinuedOnANewLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.jsonl")
	if err := os.WriteFile(path, []byte(`{"resourceSpans":[{"res`), 0o600); err != nil {
		t.Fatal(err)
	}
	start(t, config.Config{File: path}).add(1).finish()
	text, _ := os.ReadFile(path)
	expect.Contains(t, string(text), "{\"res\n{\"resourceSpans\"")
}

func TestOneProcessOfALaunchSaysWhereTheSpoolIs(t *testing.T) {
	options := config.Config{SpoolDir: filepath.Join(t.TempDir(), "it's here"), Launch: config.Launch{RunID: "one", Size: 2}}
	expect.Contains(t, start(t, options).add(1).finish(), `omptel send '/`, `it'\''s here'`)
	if said := start(t, options).add(1).finish(); said != "" {
		t.Errorf("the second said %q", said)
	}
	options.Launch.RunID = "another"
	expect.Contains(t, start(t, options).add(1).finish(), "omptel send")
}

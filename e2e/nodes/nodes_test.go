package nodes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/testkit"
)

const (
	ranks, rounds = 4, 10
	// How far node-b's clock is ahead of node-a's.
	clockOffset = -40 * time.Millisecond
)

func TestJobAcrossNodes(t *testing.T) {
	if !isolated(t) {
		return
	}
	c := newCluster(t)
	c.addNode("node-a", "OMPTEL_SPOOL=on")
	c.addNode("node-b", "OMPTEL_SPOOL=off _OMPTEL_TEST_CLOCK_OFFSET="+clockOffset.String())
	startServer(t, "OMPTEL_TEST_JAEGER", "jaeger")
	startServer(t, "OMPTEL_TEST_COLLECTOR", "gateway", "OTLP_ADDRESS="+uplink+".1", "BACKEND_ENDPOINT=http://127.0.0.1:4317")

	job := c.launch(ranks/2, testkit.Omptel(t), "run", "--", testkit.OpenMPI4.CompileOffload(t, "testdata/phases.c")).
		Env("OTEL_EXPORTER_OTLP_ENDPOINT=http://"+uplink+".1:4317", "OTEL_EXPORTER_OTLP_TIMEOUT=1000",
			"OTEL_BSP_SCHEDULE_DELAY=100", "OMPTEL_EXIT_TIMEOUT=60s", "OMPTEL_FILE=sent/").Start()
	jaeger := store{t, filepath.Join(t.TempDir(), "stored.jsonl")}
	arrives := func(phase int) {
		testkit.Eventually(t, fmt.Sprint("phase ", phase, " to reach Jaeger"), func() bool { return jaeger.sends(phase) == 2*ranks*rounds })
	}
	proceed := func(phase int) { testkit.Must(t, os.WriteFile(fmt.Sprint(job.Dir, "/go-", phase), nil, 0o600)) }

	job.WaitForOutput("phase 1")
	arrives(1)
	ip(t, "link set uplink down")
	proceed(1)
	job.WaitForOutput("phase 2")
	testkit.Eventually(t, "node-a's ranks to give up and spool", func() bool { return len(filesIn(t, job.Dir, "omptel-spool")) >= ranks/2 })
	if sends := jaeger.sends(2); sends > 0 {
		t.Fatalf("%d spans crossed the cut link", sends)
	}
	ip(t, "link set uplink up")
	arrives(2)
	proceed(2)

	result := job.Wait()
	t.Log(result)
	if left := filesIn(t, job.Dir, "omptel-spool"); result.ExitCode != 0 || !strings.HasSuffix(result.Stdout, "phase 3: 120\n") ||
		strings.Contains(result.Stderr, "lost") || len(left) > 0 {
		t.Fatalf("the job left %q: %v", left, result)
	}
	sent := testkit.ReadFiles(t, filesIn(t, job.Dir, "sent")...).Unique()
	var stored testkit.Spans
	testkit.Eventually(t, "every span to reach Jaeger", func() bool {
		stored = jaeger.spans()
		return len(stored) >= len(sent)
	})
	checkNothingIsLost(t, sent, stored)
	checkClocks(t, stored, jaeger.file)
}

func checkNothingIsLost(t *testing.T, sent, stored testkit.Spans) {
	for _, span := range sent {
		if _, found := stored.Find(span.Trace, span.ID); !found {
			t.Errorf("Jaeger lacks %q", span.Name)
		}
	}
	for _, host := range []string{"node-a", "node-b"} {
		spans := stored.Filter(func(span testkit.Span) bool { return span.Resource.Text("host.name") == host })
		const each = 3 * rounds * ranks / 2
		got := []int{len(spans.Operation("target")), len(spans.Named("MPI_Send")), len(spans.Named("MPI_Recv")), len(spans.Named("MPI_Allreduce"))}
		if diff := cmp.Diff([]int{each, 2 * each, 2 * each, each}, got); diff != "" {
			t.Errorf("%s's regions, sends, receives and sums (-made +stored):\n%s", host, diff)
		}
	}
}

func filesIn(t *testing.T, dir, folder string) []string {
	files, err := filepath.Glob(filepath.Join(dir, folder, "*"))
	testkit.Must(t, err)
	return files
}

// startServer runs a configuration in deploy/ on its usual ports, which are free in our namespace.
func startServer(t *testing.T, variable, name string, env ...string) {
	server := testkit.Command(t, os.Getenv(variable), "--config", filepath.Join(testkit.Root(t), "deploy", name, "config.yaml")).
		Env("OTEL_TRACES_SAMPLER=always_off").Env(env...).Start()
	testkit.Eventually(t, name+" to start", func() bool {
		if !server.Running() {
			t.Fatalf("%s ended: %v", name, server.Wait())
		}
		return strings.Contains(server.Stderr(), "Everything is ready")
	})
}

// store is Jaeger, and the file that holds the last download from it.
type store struct {
	t    *testing.T
	file string
}

func (s store) spans() testkit.Spans {
	response, err := http.Get("http://127.0.0.1:16686/api/v3/traces?query.service_name=phases&query.search_depth=100" +
		"&query.start_time_min=" + time.Now().UTC().Add(-time.Hour).Format(time.RFC3339) +
		"&query.start_time_max=" + time.Now().UTC().Add(time.Hour).Format(time.RFC3339))
	testkit.Must(s.t, err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil
	}
	var answer struct{ Result json.RawMessage }
	testkit.Must(s.t, json.NewDecoder(response.Body).Decode(&answer))
	testkit.Must(s.t, os.WriteFile(s.file, append(answer.Result, '\n'), 0o600))
	return testkit.ReadFiles(s.t, s.file).Unique()
}

// sends counts a phase's, which are tagged with its number.
func (s store) sends(phase int) int { return len(s.spans().Named("MPI_Send").With("mpi.tag", phase)) }

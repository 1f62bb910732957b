package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

const (
	outsideTrace = "0af7651916cd43dd0448eb211c80319c" // kept by a ratio of 0.02 and more
	outsideSpan  = "b7ad6b7169203331"
	sampled      = "TRACEPARENT=00-" + outsideTrace + "-" + outsideSpan + "-01"
	notSampled   = "TRACEPARENT=00-" + outsideTrace + "-" + outsideSpan + "-00"
	rankOneOfTwo = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=5 "
)

// receive runs the program, which must say nothing, against a receiver of its own.
func receive(t *testing.T, env ...string) (*testkit.Receiver, testkit.Result) {
	t.Helper()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := run(t, append(r.Env(testkit.GRPC), env...)...)
	requireStderr(t, result)
	return r, result
}

func TestWhatIsTraced(t *testing.T) {
	t.Parallel()
	const sampler = "OTEL_TRACES_SAMPLER="
	for env, traced := range map[string]bool{
		"OTEL_SDK_DISABLED=TRUE":          false,
		"OTEL_SDK_DISABLED=false":         true,
		"OTEL_TRACES_EXPORTER=none":       false,
		"OTEL_TRACES_EXPORTER=otlp":       true,
		rankOneOfTwo + "OMPTEL_RANKS=0":   false,
		rankOneOfTwo + "OMPTEL_RANKS=1-7": true,

		notSampled:                          false,
		sampler + "always_on " + notSampled: true,
		sampler + "always_off " + sampled:   false,
		sampler + "parentbased_always_off":  false,

		sampler + "parentbased_always_off " + sampled:                             true,
		sampler + "traceidratio OTEL_TRACES_SAMPLER_ARG=0.01 " + sampled:          false,
		sampler + "traceidratio OTEL_TRACES_SAMPLER_ARG=0.02 " + notSampled:       true,
		sampler + "parentbased_traceidratio OTEL_TRACES_SAMPLER_ARG=0":            false,
		sampler + "parentbased_traceidratio OTEL_TRACES_SAMPLER_ARG=0 " + sampled: true,
	} {
		r, result := receive(t, strings.Fields(env)...)
		left, _ := os.ReadDir(result.Dir)
		if regions := len(r.Spans().Operation("target")); traced && regions != 3 || !traced && r.Count() > 0 || len(left) > 0 {
			t.Errorf("%s: %d spans arrived, and %v is left behind", env, r.Count(), left)
		}
	}
}

func TestOutsideParent(t *testing.T) {
	t.Parallel()
	r, _ := receive(t, sampled, "TRACESTATE=vendor=1")
	process := r.Spans().Role("process").Only(t)
	if process.Trace != outsideTrace || process.Parent != outsideSpan || process.TraceState != "vendor=1" {
		t.Errorf("process span: %+v", process)
	}
}

func TestResource(t *testing.T) {
	t.Parallel()
	host, _ := os.Hostname()
	for env, want := range map[string]testkit.Attributes{
		"": {"service.name": "three_regions", "host.name": host, "mpi.rank": nil},
		"OTEL_RESOURCE_ATTRIBUTES=service.name=a,host.name=n1,case=x%2Cy%FF": {"service.name": "a", "host.name": "n1", "case": "x,y\uFFFD"},
		"OTEL_RESOURCE_ATTRIBUTES=service.name=a OTEL_SERVICE_NAME=b":        {"service.name": "b"},
		"OTEL_SERVICE_NAME=l\xf6ser":                                         {"service.name": "l\uFFFDser"},
		rankOneOfTwo + "OMPTEL_RUN_ID=night":                                 {"omptel.run.id": "night", "mpi.rank": int64(1), "mpi.size": int64(2)},
	} {
		r, result := receive(t, strings.Fields(env)...)
		resource := r.Spans().Role("process").Only(t).Resource
		want["process.pid"] = int64(result.PID)
		for key, value := range want {
			if resource[key] != value || !resource.Has("service.instance.id") {
				t.Errorf("%s: %s is not %v in %v", env, key, value, resource)
			}
		}
	}
}

func TestAttributeAndLinkLimits(t *testing.T) {
	t.Parallel()
	r, _ := receive(t, "OTEL_ATTRIBUTE_COUNT_LIMIT=2", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=3",
		"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT=8", "OTEL_SPAN_LINK_COUNT_LIMIT=0")
	transfers := r.Spans().Operation("transfer")
	if len(transfers) != 6 {
		t.Fatalf("want six transfers with a shortened operation, got %v", r.Spans())
	}
	for _, span := range transfers {
		if len(span.Attributes) != 3 || span.DroppedAttributes == 0 || len(span.Links) > 0 || span.DroppedLinks != 1 {
			t.Errorf("%+v", span)
		}
	}
}

func TestBatchSize(t *testing.T) {
	t.Parallel()
	r, _ := receive(t, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=4")
	requireRegions(t, r.Spans(), 3)
	for _, request := range r.Requests() {
		if request.Spans > 4 {
			t.Errorf("a request has %d spans", request.Spans)
		}
	}
}

func TestTraceSpans(t *testing.T) {
	t.Parallel()
	r, _ := receive(t, "OMPTEL_TRACE_SPANS=16")
	requireRegions(t, r.Spans(), 3)
	testkit.CheckRules(t, r.Spans(), testkit.Rules{TraceSpans: 16})
}

func TestFileGetsTheSameSpansAsTheCollector(t *testing.T) {
	t.Parallel()
	r, result := receive(t, "OMPTEL_FILE=new folder/%p.jsonl")
	requireRegions(t, r.Spans(), 3)
	written := filesIn(t, result, fmt.Sprintf("new folder/%d.jsonl", result.PID))
	for i, sent := range r.Spans() {
		if i >= len(written) || fmt.Sprint(written[i].ID, written[i].Attributes, written[i].Resource) != fmt.Sprint(sent.ID, sent.Attributes, sent.Resource) {
			t.Fatalf("the file lacks %+v", sent)
		}
	}
}

func TestADescriptorIsNoFile(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"/dev/stdout", "/dev/fd/2"} {
		r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
		requireStderr(t, run(t, append(r.Env(testkit.GRPC), "OMPTEL_FILE="+name)...), "not of a descriptor")
		requireRegions(t, r.Spans(), 3)
	}
}

func TestNoRunOverwritesAnothersFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := "OMPTEL_FILE=" + filepath.Join(dir, "t.jsonl")
	run(t, file)
	run(t, file)
	run(t, append(strings.Fields(rankOneOfTwo), file)...)
	requireRegions(t, testkit.ReadFiles(t, filepath.Join(dir, "t.jsonl")).Unique(), 6)
	requireRegions(t, testkit.ReadFiles(t, filepath.Join(dir, "t.1.jsonl")), 3)
}

func TestFolderAndHomeAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	home, program := t.TempDir(), testkit.Compile(t, "testdata/three_regions.c")
	for flag, env := range map[string]string{"--file=traces/": rankOneOfTwo, "--file=.": "", "--file=~/t.jsonl": "", "--file=~": rankOneOfTwo} {
		result := testkit.Command(t, testkit.Omptel(t), "run", flag, program).Env(strings.Fields(env)...).Env("HOME=" + home).MustRun()
		requireStderr(t, result)
		requireRegions(t, testkit.ReadFiles(t, map[string]string{
			"--file=traces/": result.Dir + "/traces/trace.1.jsonl", "--file=.": result.Dir + "/trace.jsonl",
			"--file=~/t.jsonl": home + "/t.jsonl", "--file=~": home + "/trace.1.jsonl",
		}[flag]), 3)
	}
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	r.Stop()
	requireStderr(t, run(t, append(r.Env(testkit.GRPC), "HOME="+home, "OMPTEL_SPOOL_DIR=~/spool")...), "omptel send "+home+"/spool")
}

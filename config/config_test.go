package config

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// loadFor reads exactly these variables. OTLP_ stands for OTEL_EXPORTER_OTLP_.
func loadFor(t *testing.T, pid int, env ...string) (Config, string) {
	t.Helper()
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		t.Setenv(name, "")
	}
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(strings.Replace(name, "OTLP_", "OTEL_EXPORTER_OTLP_", 1), value)
	}
	c, problems := Load(Process{PID: pid, Executable: "/bin/jacobi"})
	return c, strings.Join(problems, "\n")
}

func load(t *testing.T, env ...string) (Config, string) { return loadFor(t, os.Getpid(), env...) }

func TestDefaults(t *testing.T) {
	got, problems := load(t, "OMPTEL_RUN_ID=r", "OTEL_SERVICE_NAME= ")
	spool, _ := filepath.Abs("omptel-spool")
	want := Config{
		Sampler: Sampler{1, true}, Launch: Launch{RunID: "r", Size: 1}, SpanRate: 1000, TraceSpans: 10000,
		ExitTimeout: 5 * time.Second, CompilerSource: true, DeviceTime: true, Host: true, ServiceName: "jacobi",
		FindSteps: true, Callers: true, Sampling: true,
		Limits: Limits{128, 128, 128, math.MaxInt}, SpoolDir: spool, DiskLimit: 4 << 30, BatchDelay: 5 * time.Second,
		Collector: &Collector{Protocol: "grpc", Endpoint: "localhost:4317", Headers: map[string]string{}, Timeout: 10 * time.Second},
		Settings:  got.Settings,
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Config{})); diff != "" || problems != "" {
		t.Error(diff, problems)
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	c, problems := load(t, "OTLP_PROTOCOL=HTTP/Protobuf\r", "OTLP_COMPRESSION= GZIP", "OTLP_TIMEOUT=1", "OTLP_TRACES_TIMEOUT=900",
		"OTEL_BSP_EXPORT_TIMEOUT=800", "OTLP_HEADERS=X-Key = a%20b=c , ", "OTEL_TRACES_EXPORTER=none, OTLP",
		"OTEL_TRACES_SAMPLER=TraceIDRatio", "OTEL_TRACES_SAMPLER_ARG=.25", "OMPTEL_DISK_LIMIT=1.5 gb", "OMPTEL_EXIT_TIMEOUT=2 S",
		"OMPTEL_SPAN_RATE=Unlimited", "OMPTEL_SOURCE=DWARF", "OMPTEL_DEVICE_TIME=Off", "OMPTEL_RANKS=8 - 15, 0",
		"OTEL_ATTRIBUTE_COUNT_LIMIT=5", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=6", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT=7",
		"OTEL_RESOURCE_ATTRIBUTES=service.name = a%2Cb,k=1+1,", "TRACESTATE=a=1, b=2",
		"TRACEPARENT=00-0AF7651916CD43DD8448EB211C80319C-B7AD6B7169203331-01")
	got := fmt.Sprintln(*c.Collector, c.Sampler, c.DiskLimit, c.ExitTimeout, c.SpanRate, c.CompilerSource, c.DeviceTime,
		c.Traces(7), c.Traces(15), c.Limits, c.ServiceName, c.Resource["k"], c.Parent.SpanID(), c.Parent.TraceState(), c.Disabled)
	want := "{http/protobuf http://localhost:4318/v1/traces <nil> map[x-key:a b=c]  true 800ms} {0.25 false} 1500000000 2s 0 false false " +
		"false true {6 128 5 7} a,b 1+1 b7ad6b7169203331 a=1,b=2 false\n"
	if got != want || problems != "" {
		t.Errorf("got  %swant %s%s", got, want, problems)
	}
}

func TestWhatToRecord(t *testing.T) {
	c, problems := load(t, "OMPTEL_HOST=Off", "OMPTEL_START= PAUSED\r", "OMPTEL_CONTENT=ON",
		"OMPTEL_CALLERS=OFF", "OMPTEL_SAMPLING=off ", "OMPTEL_STEP= Off")
	if c.Callers || c.Sampling || c.FindSteps || c.Step.Line != 0 || c.Host || !c.StartPaused || !c.Content || problems != "" {
		t.Errorf("got %+v %s", c, problems)
	}
	for _, step := range []string{"src/a b.c:42", "./src/a b.c : 42\r", "src/a b.c:42:7:"} {
		if c, problems := load(t, "OMPTEL_STEP="+step); c.Step != (SourceLine{"src/a b.c", 42}) || c.FindSteps {
			t.Errorf("%q gave %+v %s", step, c.Step, problems)
		}
	}
}

func TestDefaultsAreListedForTheDoctor(t *testing.T) {
	c, _ := load(t)
	for name, value := range map[string]string{"OMPTEL_STEP": "auto", "OMPTEL_CALLERS": "on", "OMPTEL_SAMPLING": "on"} {
		if !slices.Contains(c.Settings, Setting{name, value, true}) {
			t.Errorf("%s=%s is not among %v", name, value, c.Settings)
		}
	}
}

func TestBadValueGivesOneLineAndTheDefault(t *testing.T) {
	want, _ := load(t, "OMPTEL_RUN_ID=r")
	for _, setting := range []string{
		"OTEL_SDK_DISABLED=yes", "OTEL_TRACES_EXPORTER=zipkin", "OTLP_PROTOCOL=http", "OTLP_COMPRESSION=zstd", "OTLP_TIMEOUT=10s",
		"OTLP_TRACES_TIMEOUT=-1", "OTLP_INSECURE=1", "OTLP_HEADERS=token", "OTEL_TRACES_SAMPLER=xray", "OTEL_RESOURCE_ATTRIBUTES=a=1,b",
		"OTEL_ATTRIBUTE_COUNT_LIMIT=-1", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT=x", "OTEL_BSP_SCHEDULE_DELAY=0.5",
		"OTEL_BSP_MAX_EXPORT_BATCH_SIZE=0", "TRACEPARENT=00-1-2-01", "OMPTEL_DISK_LIMIT=4GiG", "OMPTEL_DISK_LIMIT=-1", "OMPTEL_DISK_LIMIT=nan",
		"OMPTEL_SPAN_RATE=-1", "OMPTEL_SPAN_RATE=NaN", "OMPTEL_TRACE_SPANS=15", "OMPTEL_EXIT_TIMEOUT=5", "OMPTEL_RANKS=3-1",
		"OMPTEL_RANKS=-1", "OMPTEL_SOURCE=a\nb", "OMPTEL_DEVICE_TIME=on", "OMPTEL_STEP=a.c", "OMPTEL_STEP=42",
		"OMPTEL_STEP=:42", "OMPTEL_STEP=a.c:0", "OMPTEL_HOST=node1", "OMPTEL_START=off", "OMPTEL_CONTENT=all",
		"OMPTEL_STEP=on", "OMPTEL_CALLERS=3", "OMPTEL_SAMPLING=10ms",
		"OMPTEL_FILE=~/t.jsonl", "OMPTEL_SPOOL_DIR=~", "OMPTEL_SPOOL=no", "OMPTEL_LOG=debug", "OTEL_METRICS_EXPORTER=prometheus",
	} {
		got, problems := load(t, "OMPTEL_RUN_ID=r", setting)
		name, _, _ := strings.Cut(setting, "=")
		if !strings.Contains(problems, name) || !strings.Contains(problems, "it accepts") || strings.Contains(problems, "\n") {
			t.Errorf("%s gave %q", setting, problems)
		}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(Config{})); diff != "" {
			t.Error(setting, diff)
		}
	}
}

func TestEndpoints(t *testing.T) {
	for env, want := range map[string]string{
		"OTLP_ENDPOINT=HTTP://node1:4317/":                                     "node1:4317",
		"OTLP_ENDPOINT=https://node1":                                          "node1:443 TLS",
		"OTLP_ENDPOINT=10.0.0.5:4317":                                          "10.0.0.5:4317 TLS",
		"OTLP_ENDPOINT=[::1]:4317 OTLP_INSECURE=TRUE":                          "[::1]:4317",
		"OTLP_ENDPOINT=https://node1:1 OTLP_INSECURE=true":                     "node1:1 TLS",
		"OTLP_ENDPOINT=unix:///run/otel.sock":                                  "unix:///run/otel.sock",
		"OTLP_ENDPOINT=http://a:1 OTLP_TRACES_ENDPOINT=http://b:2":             "b:2",
		"OTLP_ENDPOINT=http://a:1/base/ OTLP_PROTOCOL=http/json":               "http://a:1/base/v1/traces",
		"OTLP_TRACES_ENDPOINT=https://u:p@a/x OTLP_TRACES_PROTOCOL=http/json":  "https://a/x TLS",
		"OTLP_ENDPOINT=a:4318 OTLP_PROTOCOL=http/json":                         "refused",
		"OTLP_ENDPOINT=http://a:1 OTLP_TRACES_ENDPOINT=b":                      "refused",
		"OTLP_ENDPOINT=http://a:99999":                                         "refused",
		"OTLP_ENDPOINT=http://:4317":                                           "refused",
		"OTLP_ENDPOINT=grpc://a:4317":                                          "refused",
		"OTLP_ENDPOINT=https://a OTLP_CERTIFICATE=absent.pem":                  "refused",
		"OTLP_ENDPOINT=https://a OTLP_CERTIFICATE=config.go":                   "refused",
		"OTLP_ENDPOINT=https://a OTLP_CLIENT_KEY=config.go":                    "refused",
		"OTLP_CLIENT_CERTIFICATE=config.go OTLP_CLIENT_KEY=config.go":          "refused",
		"OMPTEL_FILE=t.jsonl":                                                  "none",
		"OMPTEL_FILE=t.jsonl OTLP_ENDPOINT=http://a:1":                         "a:1",
		"OMPTEL_FILE=t.jsonl OTLP_ENDPOINT=http://a OTEL_TRACES_EXPORTER=none": "none",
	} {
		c, problems := load(t, strings.Fields(env)...)
		got := "none"
		switch {
		case c.Collector == nil && problems != "":
			got = "refused"
		case c.Collector != nil && c.Collector.TLS != nil:
			got = c.Collector.Endpoint + " TLS" + problems
		case c.Collector != nil:
			got = c.Collector.Endpoint + problems
		}
		if got != want || c.Disabled {
			t.Errorf("%s: got %q, want %q; disabled %v", env, got, want, c.Disabled)
		}
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	for _, setting := range []string{
		"OTLP_HEADERS=key=hunter2", "OTLP_HEADERS=Authorization: Bearer hunter2==", "OTLP_HEADERS=key=hunter2%zz", "OTLP_HEADERS=hunter2",
		"OTLP_ENDPOINT=https://u:hunter2@a", "OTLP_ENDPOINT=htp://u:hunter2@a", "OTLP_ENDPOINT=http://u:1/hunter2@a",
		"OTLP_ENDPOINT=http://a?key=hunter2", "OTLP_CERTIFICATE=-----BEGIN hunter2",
	} {
		c, problems := load(t, setting)
		shown := fmt.Sprint(problems, c.Settings)
		if c.Collector != nil {
			shown += c.Collector.Endpoint
		}
		if strings.Contains(shown, "hunter2") {
			t.Errorf("%s shows %s", setting, shown)
		}
	}
}

const (
	openMPI = "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE=7 OMPI_MCA_orte_precondition_transports=secret "
	batch   = "SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=8 "
	step    = batch + "SLURM_STEP_ID=1 SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=5 "
)

func TestLaunchers(t *testing.T) {
	for env, want := range map[string]string{
		"":                                "'' 0/1 alone",
		batch:                             "'' 0/1 alone",
		step:                              "'Slurm' 5/8 shared",
		step + "SLURM_STEP_ID=4294967290": "'' 0/1 alone",
		step + "SLURM_PTY_PORT=1":         "'' 0/1 alone",
		step + "PMI_RANK=5 PMI_SIZE=8":    "'Slurm' 5/8 shared",
		step + openMPI:                    "'Open MPI' 2/4 shared",
		step + "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1":  "'Slurm' 0/1 alone",
		"PMI_RANK=1 PMI_SIZE=2":                         "'MPICH' 1/2 alone",
		"PMI_RANK=1 PMI_SIZE=2 OMPTEL_RUN_ID=a":         "'MPICH' 1/2 shared",
		"OMPI_COMM_WORLD_RANK=4 OMPI_COMM_WORLD_SIZE=4": "'' 0/1 alone",
	} {
		first, _ := load(t, strings.Fields(env)...)
		second, _ := load(t, strings.Fields(env)...)
		id := map[bool]string{true: "shared", false: "alone"}[first.Launch.RunID == second.Launch.RunID]
		got := fmt.Sprintf("'%s' %d/%d %s", first.Launch.Launcher, first.Launch.Rank, first.Launch.Size, id)
		if got != want || strings.Contains(first.Launch.RunID, "secret") {
			t.Errorf("%s: got %s with id %s, want %s", env, got, first.Launch.RunID, want)
		}
	}
}

func TestMPICHLaunchesOnOneNodeDifferEvenWithOnePort(t *testing.T) {
	var ranks []int
	for range 2 {
		// A shell that looks like a proxy, with two children that last as long as its input.
		proxy := exec.Command("/bin/sh", "-c", "exec 3<&0; read x <&3 & echo $!; read x <&3 & echo $!; wait", "--control-port", "node1:40000")
		proxy.Args[0] = "hydra_pmi_proxy"
		input, _ := proxy.StdinPipe()
		output, _ := proxy.StdoutPipe()
		if err := proxy.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = input.Close(), proxy.Wait() })
		var first, second int
		if _, err := fmt.Fscan(output, &first, &second); err != nil {
			t.Fatal(err)
		}
		ranks = append(ranks, first, second)
	}
	id := func(rank int, localRanks string) string {
		c, _ := loadFor(t, ranks[rank], "PMI_RANK=0", "PMI_SIZE=2", "MPI_LOCALNRANKS="+localRanks)
		return c.Launch.RunID
	}
	if id(0, "2") != id(1, "2") || id(0, "2") == id(2, "2") {
		t.Error("on one node, the id is not that of the proxy")
	}
	if id(0, "1") != id(2, "1") {
		t.Error("the proxies of two nodes disagree")
	}
}

func TestRanksAndWhoSpeaks(t *testing.T) {
	for ranks, want := range map[string]string{"": "traced quiet", "3,2": "traced speaks", "1-2": "traced quiet", "0,3": "off quiet"} {
		c, _ := load(t, strings.Fields(openMPI+"OMPTEL_RANKS="+ranks)...)
		if got := map[bool]string{true: "off", false: "traced"}[c.Disabled] + map[bool]string{true: " speaks", false: " quiet"}[c.Speaks()]; got != want {
			t.Errorf("OMPTEL_RANKS=%s: rank 2 is %s, want %s", ranks, got, want)
		}
	}
}

func TestFileNames(t *testing.T) {
	for env, want := range map[string]string{
		"OMPTEL_FILE=/d/t.jsonl":              "/d/t.jsonl",
		"OMPTEL_FILE=/d/%p-%r-%%p-%x":         "/d/77-0-%p-%x",
		openMPI + "OMPTEL_FILE=/d/t.jsonl":    "/d/t.2.jsonl",
		openMPI + "OMPTEL_FILE=/d.e/t":        "/d.e/t.2",
		openMPI + "OMPTEL_FILE=/d/%r/t.jsonl": "/d/2/t.jsonl",
		openMPI + "OMPTEL_FILE=/d/%p.jsonl":   "/d/77.jsonl",
		"OMPTEL_FILE=/absent/":                "/absent/trace.jsonl",
		"OMPTEL_FILE=/usr":                    "/usr/trace.jsonl",
		openMPI + "OMPTEL_FILE=/absent/":      "/absent/trace.2.jsonl",
		openMPI + "OMPTEL_FILE=/usr/.":        "/usr/trace.2.jsonl",
		openMPI + "OMPTEL_FILE=/absent/%r/":   "/absent/2/trace.jsonl",
		"HOME=/100%p OMPTEL_FILE=~/t.jsonl":   "/100%p/t.jsonl",
		"HOME=/usr OMPTEL_FILE=~":             "/usr/trace.jsonl",
		"HOME=/usr OMPTEL_FILE=/d/~/t~":       "/d/~/t~",
	} {
		if c, _ := loadFor(t, 77, strings.Fields(env)...); c.File != want {
			t.Errorf("%s: got %s, want %s", env, c.File, want)
		}
	}
}

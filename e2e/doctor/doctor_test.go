// Package doctor tests omptel doctor. It is not a public API.
package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/omptel/omptel/testkit"
)

const offload = "testdata/offload.c"

// doctor sends to a working collector, unless the test sets another.
func doctor(t *testing.T, args ...string) *testkit.Cmd {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	return testkit.Command(t, testkit.Omptel(t), append([]string{"doctor"}, args...)...).To(collector)
}

// expect requires an exit status, a match for each pattern, and that no file was left behind.
func expect(t *testing.T, cmd *testkit.Cmd, status int, patterns ...string) string {
	t.Helper()
	result := cmd.Run()
	for _, pattern := range append(patterns, `GPU time +\S`, `MPI +\S`) {
		if !regexp.MustCompile(pattern).MatchString(result.Stdout) {
			t.Errorf("nothing matches %q in\n%s", pattern, result.Stdout)
		}
	}
	if left, _ := os.ReadDir(result.Dir); result.ExitCode != status || result.Stderr != "" || len(left) > 0 {
		t.Errorf("want status %d, no stderr and no files; got %v and %v", status, result, left)
	}
	return result.Stdout
}

func tracesRegions(t *testing.T, program string, env ...string) bool {
	t.Helper()
	all, _ := testkit.Trace(t, program, env...)
	return len(all.Operation("target")) > 0
}

func TestAWorkingSetUp(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, offload)
	for _, protocol := range []string{testkit.GRPC, testkit.HTTPProtobuf, testkit.HTTPJSON} {
		collector := testkit.StartReceiver(t, testkit.ReceiverOptions{TLS: protocol != testkit.HTTPJSON})
		cmd := doctor(t, program).Traced().Env(collector.Env(protocol)...).
			Env("OMPTEL_SPAN_RATE=50", "OMPTEL_FILE=out/trace.jsonl", "OTEL_EXPORTER_OTLP_HEADERS=authorization=hunter2")
		output := expect(t, cmd, 0, `OMPTEL_SPAN_RATE +50\n`, `OMPTEL_SOURCE +compiler \(default\)`,
			`ok +runtime +LLVM's libomp .*libomptarget`, `ok +callbacks .*\(target_emi, target_data_op_emi, target_submit_emi,`,
			`ok +debug info`, `ok +file`, `ok +collector`)
		if span := collector.Spans().Only(t); !strings.Contains(output, span.Trace) || strings.Contains(output, "hunter2") {
			t.Errorf("want the trace %s and no secret in\n%s", span.Trace, output)
		}
	}
	expect(t, doctor(t), 0, `note +program`, `ok +collector`)
	expect(t, doctor(t, testkit.Compile(t, offload, "-g0")), 0, `warning +debug info.*\n +fix: compile with -g`)
}

func TestTheReceiverOfMetrics(t *testing.T) {
	t.Parallel()
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	endpoint := "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=" + receiver.Endpoint(testkit.GRPC)
	expect(t, doctor(t).Env(endpoint), 0, `ok +metrics .* takes metrics`)
	receiver.SetHook(testkit.Always(testkit.Reply{Code: codes.Unimplemented}))
	expect(t, doctor(t).Env(endpoint), 0, `ok +collector`, `warning +metrics .*Unimplemented.*\n +fix: `)
}

func TestProgramsThatCannotBeTraced(t *testing.T) {
	t.Parallel()
	build := func(compiler string, flags ...string) string {
		return testkit.Build{Compiler: compiler, Source: offload, Flags: flags}.Compile(t)
	}
	expect(t, doctor(t, build("gcc", "-fopenmp")), 1, `FAILED +runtime +GCC's libgomp .*no tool interface.*\n +fix: build with clang`)
	expect(t, doctor(t, build("gcc")), 1, `FAILED +runtime .*no OpenMP runtime`)
	expect(t, doctor(t, build("clang-19", "-fopenmp")).Env("OMPTEL_HOST=off"), 0, `warning +runtime .*no libomptarget.*\n +fix: .*--offload-arch`)

	script := filepath.Join(t.TempDir(), "job.sh")
	if err := os.WriteFile(script, []byte("#!/bin/sh\ntouch was-run\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	expect(t, doctor(t, script), 1, `FAILED +program .*not an ELF.*\n +fix: name the compiled program`)
	if result := doctor(t, "./absent").Run(); result.ExitCode != 1 || len(result.Notices()) != 1 {
		t.Error(result)
	}
}

func TestAProgramThatIsTracedWholeNeedsNoOffload(t *testing.T) {
	t.Parallel()
	const ring = "../mpi/testdata/ring.c"
	for _, program := range []string{
		testkit.Build{Compiler: "clang-19", Source: offload, Flags: []string{"-fopenmp"}}.Compile(t),
		testkit.MPICH4.Compile(t, ring),
		testkit.MPICH4.Compile(t, ring, "-Wl,--no-as-needed", "-lgomp"),
	} {
		expect(t, doctor(t, program), 0, `note +runtime`)
	}
	expect(t, doctor(t, testkit.MPICH4.Compile(t, "../stacks/testdata/hybrid.c", "-fopenmp")), 0, `warning +runtime +GCC's libgomp`)
}

// NVHPC cannot be installed here, so a library of its name stands in.
func TestRuntimesThatOfferLess(t *testing.T) {
	t.Parallel()
	const none, noTarget, legacy, all = 0, 8, 33, 64
	for firstRefused, want := range map[int]struct {
		status  int
		pattern string
	}{
		none:     {1, `FAILED +runtime +NVHPC's.*\n +fix: .*-mp=ompt`},
		noTarget: {1, `FAILED +callbacks .*does not report target regions`},
		legacy:   {0, `warning +callbacks +target, target_data_op, .*no duration`},
		all:      {0, `ok +callbacks .*\(target_emi`},
	} {
		runtime := testkit.Build{
			Compiler: "cc", Source: "testdata/runtime.c", Output: "libnvomp.so",
			Flags: []string{"-shared", "-fPIC", "-D_GNU_SOURCE", fmt.Sprint("-DFIRST_REFUSED=", firstRefused), "-Wl,-soname,libnvomp.so", "-ldl"},
		}.Compile(t)
		program := testkit.Build{Compiler: "cc", Source: offload, Flags: []string{"-Wl,--no-as-needed", runtime}}.Compile(t)
		expect(t, doctor(t, program).Env("LD_LIBRARY_PATH="+filepath.Dir(runtime)), want.status, want.pattern)
		if firstRefused == none {
			run := testkit.Command(t, testkit.Omptel(t), "run", "--file", "t.jsonl", program).Env("LD_LIBRARY_PATH=" + filepath.Dir(runtime)).MustRun()
			if !regexp.MustCompile(`^omptel: .*NVHPC's.* never started omptel.*-mp=ompt.*\n$`).MatchString(run.Stderr) {
				t.Errorf("a run does not name the same cause: %v", run)
			}
		}
		if firstRefused == all {
			expect(t, doctor(t, program), 1, `FAILED +program .*does not find libnvomp.so\n +fix: .*LD_LIBRARY_PATH`)
		}
	}
}

func TestMissingLibompIsFoundAsARealRunFindsIt(t *testing.T) {
	t.Parallel()
	const unset = "LD_LIBRARY_PATH"
	program := testkit.Compile(t, offload)
	if tracesRegions(t, program, unset) {
		testkit.Missing(t, "libomptarget finds libomp.so unaided on this machine")
	}
	expect(t, doctor(t, program).Env(unset), 0, `note +runtime .*cannot find libomp.so`)
	output := expect(t, doctor(t, program).Traced().Env(unset), 1, `FAILED +runtime .*cannot find libomp.so.*\n +fix: .*omptel run.*LD_LIBRARY_PATH`)
	if folder := regexp.MustCompile(`put (/\S+) first`).FindStringSubmatch(output); folder == nil || !tracesRegions(t, program, unset+"="+folder[1]) {
		t.Errorf("the remedy does not work:\n%s", output)
	}

	// The older kind of rpath may or may not hold for libomptarget's search.
	program = testkit.Compile(t, offload, "-Wl,--disable-new-dtags,-rpath,"+testkit.RuntimeDir(t))
	if works := tracesRegions(t, program, unset); works != (doctor(t, program).Traced().Env(unset).Run().ExitCode == 0) {
		t.Errorf("with DT_RPATH, doctor disagrees with a run, in which regions were traced: %v", works)
	}
}

func TestProgramsThatRunTracesDoNotFail(t *testing.T) {
	t.Parallel()
	out := testkit.Example(t, "fortran", "CC="+testkit.Need(t, "clang-19"), "FLANG="+testkit.Need(t, "flang-new-19"), "FFLAGS=-g -O2")
	ownSpans := testkit.Command(t, testkit.Need(t, "gfortran"), filepath.Join(testkit.Prefix(t), "include/omptel.f90"),
		filepath.Join(testkit.Root(t), "e2e/fortran/testdata/calls.f90"), "-ldl").MustRun()
	withLibgomp := testkit.MPICH4.Compile(t, "testdata/mpi.c", "-fopenmp", "-Wl,--no-as-needed,-lgomp")
	for program, level := range map[string]string{
		filepath.Join(out, "heat"):           "note",
		filepath.Join(ownSpans.Dir, "a.out"): "warning",
		withLibgomp:                          "note", // it has no parallel region
	} {
		expect(t, doctor(t, program).Env("LD_LIBRARY_PATH"), 0, level+` +runtime`)
		collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
		testkit.MPICH4.Command(t, testkit.Omptel(t), "run", program).To(collector).Env("LD_LIBRARY_PATH").MustRun()
		if collector.Count() < 2 {
			t.Errorf("%s gave only %v", program, collector.Spans())
		}
	}
}

func TestCollectorsThatDoNotTakeTheSpan(t *testing.T) {
	t.Parallel()
	plain := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	secure := testkit.StartReceiver(t, testkit.ReceiverOptions{TLS: true})
	strict := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	strict.SetHook(testkit.Always(testkit.Reply{Code: codes.Unauthenticated}))
	hung := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	hung.SetHook(testkit.Hang)
	stopped := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	stopped.Stop()
	const grpc, http = testkit.GRPC, testkit.HTTPProtobuf
	for name, c := range map[string]struct{ protocol, endpoint, fix string }{
		"gRPC, TLS against plaintext": {grpc, "https://" + plain.Address(grpc), "http://"},
		"HTTP, TLS against plaintext": {http, "https://" + plain.Address(http), "http://"},
		"gRPC against the HTTP port":  {grpc, plain.Endpoint(http), "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"},
		"HTTP against the gRPC port":  {http, plain.Endpoint(grpc), "grpc"},
		"plaintext against TLS":       {grpc, "http://" + secure.Address(grpc), "https://"},
		"unknown authority":           {grpc, secure.Endpoint(grpc), "OTEL_EXPORTER_OTLP_CERTIFICATE"},
		"no credentials":              {http, strict.Endpoint(http), "OTEL_EXPORTER_OTLP_HEADERS"},
		"no answer":                   {grpc, hung.Endpoint(grpc), "firewall"},
		"nobody there":                {grpc, stopped.Endpoint(grpc), "start a collector"},
		"no URL":                      {grpc, "ftp://", "correct the variable"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := doctor(t).Env("OTEL_EXPORTER_OTLP_PROTOCOL="+c.protocol, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.endpoint)
			if name == "no answer" {
				cmd.Env("OTEL_EXPORTER_OTLP_TIMEOUT=200")
			}
			expect(t, cmd, 1, `FAILED +collector .*\n +fix: .*`+c.fix)
		})
	}
}

func TestSettingsThatStopTracing(t *testing.T) {
	t.Parallel()
	for setting, pattern := range map[string]string{
		"OTEL_SDK_DISABLED=TRUE":                    `settings .*switched off`,
		"OTEL_TRACES_SAMPLER=always_off":            `settings .*would drop every span`,
		"OMP_TOOL=Disabled":                         `settings .*\n +fix: unset OMP_TOOL`,
		"OMP_TOOL=off":                              `settings .*\n +fix: unset OMP_TOOL`,
		"OMP_TARGET_OFFLOAD=disabled":               `settings .*\n +fix: unset OMP_TARGET_OFFLOAD`,
		"OMP_TOOL_LIBRARIES=/dev/null/libomptel.so": `library .*does not exist`,
		"OMPTEL_FILE=/dev/null/trace.jsonl":         `file .*not a directory`,
	} {
		expect(t, doctor(t).Env(setting), 1, `FAILED +`+pattern)
	}
	expect(t, doctor(t).Env("OMPTEL_SPAN_RATE=fast"), 0, `warning +settings +OMPTEL_SPAN_RATE="fast" is ignored`)
}

func TestTheMPILineNamesTheLibrary(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"openmpi", "mpich"} {
		program := testkit.Build{Compiler: "mpicc." + kind, Source: "testdata/mpi.c"}.Compile(t)
		expect(t, doctor(t, program), 0, `ok +MPI .*preloads /.+/libomptel-`+kind+`.so`, `note +runtime`)
	}
}

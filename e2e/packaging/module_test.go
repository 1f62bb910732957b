package packaging

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/testkit"
)

const lmodCommand = "/usr/share/lmod/lmod/libexec/lmod"

// site is an installed prefix, a folder of modules that links to it, and a module system.
type site struct {
	t               *testing.T
	prefix, modules string
	// system is a command that prints the shell code for a `module` command.
	system string
}

// newSite installs the build under test in a folder of the given name.
func newSite(t *testing.T, system, name string) site {
	t.Helper()
	s := site{t, filepath.Join(t.TempDir(), name), t.TempDir(), system}
	install := []string{filepath.Join(testkit.Root(t), "scripts/install"), s.prefix, testkit.Prefix(t), "bin/omptel"}
	libraries, err := filepath.Glob(testkit.Prefix(t) + "/lib/*")
	testkit.Must(t, err)
	for _, library := range libraries {
		install = append(install, "lib/"+filepath.Base(library))
	}
	run(t, testkit.Root(t), install...)
	testkit.Must(t, os.Symlink(s.prefix+"/share/modulefiles/omptel", s.modules+"/omptel"))
	return s
}

func lmodSite(t *testing.T) site { return newSite(t, testkit.Need(t, lmodCommand), "omptel") }

func forEachSystem(t *testing.T, test func(t *testing.T, system string)) {
	t.Run("Lmod", func(t *testing.T) { test(t, testkit.Need(t, lmodCommand)) })
	t.Run("Environment Modules", func(t *testing.T) {
		system := os.Getenv("OMPTEL_TEST_MODULECMD")
		if system == "" {
			testkit.Missing(t, "OMPTEL_TEST_MODULECMD is not set: scripts/environment-modules prints its value")
		}
		test(t, system)
	})
}

func (s site) configure(text string) {
	testkit.Must(s.t, os.WriteFile(s.prefix+"/etc/omptel/site.env", []byte(text), 0o644))
}

// shell prepares a script that can call `module`. It has no LD_LIBRARY_PATH to help libomptarget.
func (s site) shell(script string, args ...string) *testkit.Cmd {
	const module = `module() { eval "$("$SYSTEM" bash "$@")"; }; `
	return testkit.Command(s.t, "bash", append([]string{"-c", module + script, "bash"}, args...)...).
		Env("SYSTEM="+s.system, "MODULEPATH="+s.modules, "HOME="+s.modules+"/.home", "LD_LIBRARY_PATH")
}

func (s site) loaded(command ...string) *testkit.Cmd {
	return s.shell(`module load omptel && exec "$@"`, command...)
}

// environmentAfter returns the variables that a script leaves, without the module system's own.
func (s site) environmentAfter(script string, env ...string) map[string]string {
	s.t.Helper()
	result := s.shell(script + " && env -0").Env("PATH=/usr/bin:/bin").Env(env...).In("/").MustRun()
	variables := map[string]string{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(result.Stdout, "\x00"), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	maps.DeleteFunc(variables, func(name, _ string) bool {
		return strings.Contains(strings.ToUpper(name), "MODULE") || strings.Contains(name, "LMOD") || name == "_LMFILES_"
	})
	delete(variables, "OMPI_MCA_orte_tmpdir_base") // testkit gives each command another
	return variables
}

func TestModuleTracesAnUnchangedProgram(t *testing.T) {
	forEachSystem(t, func(t *testing.T, system string) {
		s := newSite(t, system, "omptel")
		for _, mpi := range []testkit.MPI{testkit.OpenMPI4, testkit.MPICH4} {
			receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			s.configure("OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.Endpoint(testkit.GRPC))
			checkRing(t, s.loaded(ringJob(t, mpi)...).Env(mpi.Env(t)...).MustRun(), receiver)
		}
	})
}

func ringJob(t *testing.T, mpi testkit.MPI) []string {
	return append(mpi.Launcher(t, 2), mpi.CompileOffload(t, "testdata/ring.c"))
}

func checkRing(t *testing.T, result testkit.Result, receiver *testkit.Receiver) {
	t.Helper()
	spans := receiver.Spans()
	testkit.CheckRules(t, spans, testkit.Rules{})
	if result.Stdout != "6\n" || result.Stderr != "" || len(spans.Operation("target")) != 6 || len(spans.Named("MPI_Sendrecv")) != 2 {
		t.Errorf("want 6 regions, 2 exchanges and no notice: %v\n%v", result, spans)
	}
}

func TestModuleLeavesOtherProgramsAlone(t *testing.T) {
	s := lmodSite(t)
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	s.configure("OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.Endpoint(testkit.GRPC))
	bystander := func(flags ...string) []string {
		return []string{testkit.Build{Compiler: "gcc", Source: "testdata/bystander.c", Flags: flags}.Compile(t)}
	}
	for name, command := range map[string][]string{
		"serial":           bystander(),
		"AddressSanitizer": bystander("-fsanitize=address"),
		"a pipeline":       {"sh", "-c", "echo a b | wc -w; ls /no/such/file; exit 3"},
		"opted out":        {"env", "OTEL_SDK_DISABLED=true", testkit.Compile(t, "testdata/bystander.c")},
	} {
		want, got := s.shell(`exec "$@"`, command...).Run(), s.loaded(command...).Run()
		if want.ExitCode <= 1 || got.ExitCode != want.ExitCode || got.Stdout != want.Stdout || got.Stderr != want.Stderr {
			t.Errorf("%s: with the module %v\nwithout it %v", name, got, want)
		}
		if files, _ := os.ReadDir(got.Dir); len(files) > 0 || len(receiver.Requests()) > 0 {
			t.Errorf("%s left the files %v and sent %v", name, files, receiver.Requests())
		}
	}
}

func TestModuleIsQuietWithoutOffload(t *testing.T) {
	s := lmodSite(t)
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	s.configure("OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.Endpoint(testkit.GRPC))
	for _, compiler := range []string{"gcc", testkit.Clang(t)} {
		threads := testkit.Build{Compiler: compiler, Source: "testdata/bystander.c", Flags: []string{"-fopenmp"}}.Compile(t)
		if result := s.loaded(threads).Run(); result.ExitCode != 7 || result.Stderr != "" {
			t.Errorf("built by %s: %v", compiler, result)
		}
	}
	// GCC's runtime has no tool interface.
	receiver.Spans().Operation("parallel").Only(t)
}

func TestModuleLeavesNoFileWhenTheGatewayIsDown(t *testing.T) {
	s := lmodSite(t)
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	receiver.SetHook(testkit.Hang)
	s.configure("OMPTEL_EXIT_TIMEOUT=200ms\nOTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.Endpoint(testkit.GRPC))
	// testkit's own long timeout would prevail over the site's.
	result := s.loaded(testkit.Compile(t, "testdata/bystander.c")).Env("OMPTEL_EXIT_TIMEOUT").Run()
	if files, _ := os.ReadDir(result.Dir); len(files) > 0 || result.ExitCode != 7 || len(result.Notices()) == 0 {
		t.Errorf("want a notice of the loss and no file, got %v and %v", result, files)
	}
}

func TestModuleSettings(t *testing.T) {
	forEachSystem(t, func(t *testing.T, system string) {
		s := newSite(t, system, "omptel")
		s.configure("# as typed\r\n\r\n export OMPTEL_SPOOL = \"on\" # why\r\nOTEL_METRICS_EXPORTER=\r\n" +
			"OMPTEL_RANKS=0-3 # few\r\nOTEL_RESOURCE_ATTRIBUTES=a=[b] $c `d` 'e'\r\n")
		user := []string{"OMPTEL_LOG=off", "OMP_TOOL_LIBRARIES=/their/tool.so", "ASAN_OPTIONS=verbosity=0"}

		got := s.environmentAfter("module load omptel", user...)
		for name, want := range map[string]string{
			"OMPTEL_SPAN_RATE": "0", "OMPTEL_LOG": "off", "OMPTEL_SPOOL": "on", "OTEL_METRICS_EXPORTER": "",
			"OMPTEL_RANKS": "0-3", "OTEL_RESOURCE_ATTRIBUTES": "a=[b] $c `d` 'e'",
			"OMP_TOOL_LIBRARIES": library(s.prefix) + ":/their/tool.so",
		} {
			if got[name] != want {
				t.Errorf("%s is %q, want %q", name, got[name], want)
			}
		}
		if diff := cmp.Diff(got, s.environmentAfter("module load omptel && module reload", user...)); diff != "" {
			t.Errorf("(-loaded +reloaded):\n%s", diff)
		}
		const change = "export OMPTEL_SPAN_RATE=5"
		after := s.environmentAfter("module load omptel && "+change+" && module unload omptel", user...)
		if diff := cmp.Diff(s.environmentAfter(change, user...), after); diff != "" {
			t.Errorf("(-never loaded +unloaded):\n%s", diff)
		}
	})
}

func TestModuleIgnoresAByteOrderMark(t *testing.T) {
	forEachSystem(t, func(t *testing.T, system string) {
		s := newSite(t, system, "omptel")
		for _, locale := range []string{"LC_ALL=C", "LC_ALL=C.UTF-8"} {
			after := func(mark string) map[string]string {
				s.configure(mark + "OTEL_SERVICE_NAME=größe\n")
				return s.environmentAfter("module load omptel", locale)
			}
			if diff := cmp.Diff(after(""), after("\ufeff")); diff != "" {
				t.Errorf("with %s (-clean +marked):\n%s", locale, diff)
			}
		}
	})
}

func TestRunSpeaksThoughTheModuleIsQuiet(t *testing.T) {
	s := lmodSite(t)
	s.configure("OTEL_METRICS_EXPORTER=\nOMPTEL_FILE=trace.jsonl\nOMPTEL_CONTENT=yes")
	program := testkit.Compile(t, "testdata/bystander.c")
	for setting, speaks := range map[string]bool{"OMPTEL_LOG=": true, "OMPTEL_LOG=errors": false, "OMPTEL_WORLD=0123abcd": false} {
		result := s.loaded("omptel", "run", "--", program).Env(setting).Run()
		if result.ExitCode != 7 || strings.Contains(result.Stderr, "OMPTEL_CONTENT") != speaks {
			t.Errorf("with %s, want notices to be %v: %v", setting, speaks, result)
		}
	}
}

func TestModuleRefusesWithTheCause(t *testing.T) {
	forEachSystem(t, func(t *testing.T, system string) {
		typo := newSite(t, system, "omptel")
		typo.configure("OMPTEL_LOG=off\nOMPTEL_SPOOL on\n")
		for cause, s := range map[string]site{"line 2 of": typo, "a space or a colon": newSite(t, system, "omp tel")} {
			result := s.shell(`module load omptel; echo "$LD_PRELOAD$OMPTEL_LOG"`).MustRun()
			if result.Stdout != "\n" || !strings.Contains(strings.Join(strings.Fields(result.Stderr), " "), cause) {
				t.Errorf("want %q and nothing set: %v", cause, result)
			}
		}
	})
}

func TestModuleSetsUpWhatRunDoes(t *testing.T) {
	s := lmodSite(t)
	loaded, without := s.environmentAfter("module load omptel"), s.environmentAfter("true")
	// Given a script, run cannot tell what will be needed either.
	run := s.environmentAfter(`env() { "$OMPTEL" run -- env "$@"; }`, "OMPTEL="+command(s.prefix))
	// With these the module would trace every program that calls a CUDA library or Kokkos.
	for _, name := range []string{"NVTX_INJECTION64_PATH", "KOKKOS_TOOLS_LIBS"} {
		if run[name] == "" || loaded[name] != "" {
			t.Errorf("only run should set %s, but run gives %q and the module %q", name, run[name], loaded[name])
		}
		delete(run, name)
	}
	compared := 0
	for name, value := range run {
		if value != without[name] && name != "OMPTEL" && !strings.HasPrefix(name, "_") {
			compared++
			if loaded[name] != value {
				t.Errorf("run sets %s=%s, and the module %q", name, value, loaded[name])
			}
		}
	}
	if compared == 0 {
		t.Errorf("run set nothing: %v", run)
	}
}

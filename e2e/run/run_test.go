// Package run_test tests `omptel run` and the commands that only describe omptel.
package run_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// run prepares `omptel run`, with a file as the destination unless the arguments give another.
func run(t *testing.T, args ...string) *testkit.Cmd {
	t.Helper()
	return testkit.Command(t, testkit.Omptel(t), append([]string{"run"}, args...)...).Env("OMPTEL_FILE=trace.jsonl")
}

func wantOneRegion(t *testing.T, result testkit.Result, received testkit.Spans) {
	t.Helper()
	testkit.CheckRules(t, received, testkit.Rules{})
	received.Operation("target").Only(t)
	if result.Stdout != "42\n" {
		t.Errorf("the program gave %v", result)
	}
}

func savedSpans(t *testing.T, result testkit.Result) testkit.Spans {
	t.Helper()
	return testkit.ReadFiles(t, filepath.Join(result.Dir, "trace.jsonl"))
}

func TestFlagsReplaceTheirVariables(t *testing.T) {
	t.Parallel()
	wanted, other := testkit.StartReceiver(t, testkit.ReceiverOptions{}), testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := run(t, "--endpoint", wanted.Endpoint(testkit.GRPC), "--service", "my solver", "--file", "flag.jsonl", "--", testkit.Compile(t, "testdata/once.c")).
		To(other).Env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+other.Endpoint(testkit.GRPC), "OTEL_SERVICE_NAME=other").MustRun()

	wantOneRegion(t, result, wanted.Spans())
	wantOneRegion(t, result, testkit.ReadFiles(t, filepath.Join(result.Dir, "flag.jsonl")))
	process := wanted.Spans().With(spans.KeyExitCode, 0).Only(t)
	if name := process.Resource.Text("service.name"); name != "my solver" || other.Count() != 0 {
		t.Errorf("the service is %q, and the other collector got %d spans", name, other.Count())
	}
}

func TestFileIsRelativeToWhereRunStarts(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "100%people")
	if err := os.MkdirAll(filepath.Join(dir, "elsewhere"), 0o755); err != nil {
		t.Fatal(err)
	}
	result := run(t, "--file", "trace.jsonl", "sh", "-c", `cd elsewhere && "$0"`, testkit.Compile(t, "testdata/once.c")).In(dir).MustRun()
	wantOneRegion(t, result, savedSpans(t, result))
}

func TestFileMayBeAFolderOrInTheHomeFolder(t *testing.T) {
	t.Parallel()
	once, home := testkit.Compile(t, "testdata/once.c"), t.TempDir()
	result := run(t, "--file", "traces/", once).MustRun()
	wantOneRegion(t, result, testkit.ReadFiles(t, filepath.Join(result.Dir, "traces/trace.jsonl")))
	result = run(t, "--file=~/t.jsonl", once).Env("HOME=" + home).MustRun()
	wantOneRegion(t, result, testkit.ReadFiles(t, filepath.Join(home, "t.jsonl")))
}

func TestRuntimeLookupIsMended(t *testing.T) {
	t.Parallel()
	once := testkit.Compile(t, "testdata/once.c")
	// As on a compute node without the development package, this folder has only libomp.so.5.
	versionedOnly := t.TempDir()
	runtime, err := os.ReadFile(filepath.Join(testkit.RuntimeDir(t), "libomp.so"))
	if err == nil {
		err = os.WriteFile(filepath.Join(versionedOnly, "libomp.so.5"), runtime, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, cmd := range map[string]*testkit.Cmd{
		"no library path":  run(t, once).Env("LD_LIBRARY_PATH"),
		"only libomp.so.5": run(t, once).Env("LD_LIBRARY_PATH=" + versionedOnly),
		"behind a wrapper": run(t, "nice", "-n", "1", once).Env("LD_LIBRARY_PATH=" + versionedOnly),
	} {
		t.Run(name, func(t *testing.T) {
			temporary := t.TempDir()
			result := cmd.Env("TMPDIR=" + temporary).MustRun()
			wantOneRegion(t, result, savedSpans(t, result))
			if left, _ := os.ReadDir(temporary); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestOtherToolsStayBehindOurs(t *testing.T) {
	t.Parallel()
	library, err := filepath.EvalSymlinks(testkit.Library(t))
	if err != nil {
		t.Fatal(err)
	}
	result := run(t, "printenv", "OMP_TOOL_LIBRARIES").Env("OMP_TOOL_LIBRARIES=/a/first.so:" + library + ":second.so").MustRun()
	if want := library + ":/a/first.so:second.so\n"; result.Stdout != want {
		t.Errorf("got %q, want %q", result.Stdout, want)
	}
}

func TestArgumentsInputAndDescriptorsPassThrough(t *testing.T) {
	t.Parallel()
	inherited, err := os.Create(filepath.Join(t.TempDir(), "inherited"))
	if err != nil {
		t.Fatal(err)
	}
	defer inherited.Close()
	const script = `printf '[%s]' "$@"; cat; ls /proc/self/fd; echo five >&5`
	args := []string{"-c", script, "sh", "--file", "a b", "", "--", "--help"}
	var outputs []string
	for _, cmd := range []*testkit.Cmd{testkit.Command(t, "sh", args...), run(t, append([]string{"sh"}, args...)...)} {
		cmd.Exec.Stdin = strings.NewReader("input\n")
		cmd.Exec.ExtraFiles = []*os.File{nil, nil, inherited}
		outputs = append(outputs, cmd.MustRun().Stdout)
	}
	if outputs[0] != outputs[1] {
		t.Errorf("alone:\n%s\nunder run:\n%s", outputs[0], outputs[1])
	}
	if written, _ := os.ReadFile(inherited.Name()); string(written) != "five\nfive\n" {
		t.Errorf("descriptor 5 got %q", written)
	}
}

func TestEndsAsTheProgramDid(t *testing.T) {
	t.Parallel()
	for _, script := range []string{
		"exit 0", "exit 3", "exit 255",
		"kill -SEGV $$", "kill -ABRT $$", "kill -INT $$", "kill -TERM $$", "kill -KILL $$", "kill -PIPE $$", "kill -USR1 $$",
	} {
		want, got := testkit.Command(t, "sh", "-c", script).Run(), run(t, "sh", "-c", script).Run()
		if got.ExitCode != want.ExitCode || got.Signal != want.Signal {
			t.Errorf("%s: got %v\nwant %v", script, got, want)
		}
	}
}

func TestProgramThatCannotStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, content := range map[string]string{"crlf": "#!/bin/sh\r\ntrue\r\n", "text": "true\n", "here": "#!/bin/sh\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"no-such-program"}, 127, "not found"},
		{[]string{"./absent"}, 127, "no such file"},
		{[]string{"here"}, 127, "write ./here"},
		{[]string{"./crlf"}, 127, "CRLF"},
		{[]string{"./text"}, 126, "#!"},
		{[]string{dir}, 126, "is a directory"},
		{[]string{"/dev/null"}, 126, "permission denied"},
		{nil, 125, "name the program"},
		{[]string{"--file", "", "true"}, 125, "--file needs a value"},
		{[]string{"--endpoint", "--", "true"}, 125, "--endpoint needs a value"},
		{[]string{"--flie", "x", "true"}, 125, "omptel run --help"},
	} {
		result := run(t, c.args...).In(dir).Run()
		if result.ExitCode != c.code || !strings.Contains(result.Stderr, c.says) || strings.Count(result.Stderr, "\n") != 1 || len(result.Notices()) != 1 {
			t.Errorf("%q: want status %d and one line with %q, got %v", c.args, c.code, c.says, result)
		}
	}
}

func TestSaysWhenNothingWasTraced(t *testing.T) {
	t.Parallel()
	if result := run(t, "true").MustRun(); len(result.Notices()) != 1 || !strings.Contains(result.Stderr, "omptel doctor") {
		t.Errorf("want one line that points to doctor, got %v", result)
	}
	if result := run(t, "true").Env("OTEL_SDK_DISABLED=true").MustRun(); result.Stderr != "" {
		t.Errorf("want silence when tracing is off, got %v", result)
	}
	once := testkit.Compile(t, "testdata/once.c")
	nested := run(t, "sh", "-c", `"$OMPTEL" run "$ONCE"`).Env("OMPTEL="+testkit.Omptel(t), "ONCE="+once).MustRun()
	wantOneRegion(t, nested, savedSpans(t, nested))
	if strings.Contains(nested.Stderr, "nothing was traced") {
		t.Errorf("the outer run knows nothing of the inner one: %v", nested)
	}
}

func TestDoesNotWaitForABackgroundProcess(t *testing.T) {
	t.Parallel()
	process := run(t, "sh", "-c", "sleep 600 & exit 4").Env("OMPTEL_EXIT_TIMEOUT=10m").Start()
	result := process.Wait()
	process.SignalGroup(syscall.SIGKILL) // fails the test unless sleep was left running
	if result.ExitCode != 4 {
		t.Errorf("got %v", result)
	}
}

func TestVersionHelpAndCompletion(t *testing.T) {
	t.Parallel()
	omptel := func(args ...string) string { return testkit.Command(t, testkit.Omptel(t), args...).MustRun().Stdout }
	if version := omptel("version"); !strings.HasPrefix(version, "omptel ") || version != omptel("--version") {
		t.Errorf("version gives %q, and --version %q", version, omptel("--version"))
	}
	if words := strings.Fields(omptel("--help")); !slices.Contains(words, "run") || slices.Contains(words, "export") {
		t.Errorf("help must list run, and hide export: %q", words)
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		if !strings.Contains(omptel("completion", shell), "__complete") {
			t.Errorf("the %s script does not ask omptel", shell)
		}
	}
	if offers := omptel("__complete", "run", "--end"); !strings.HasPrefix(offers, "--endpoint") {
		t.Errorf("--end completes to %q", offers)
	}
	typo := testkit.Command(t, testkit.Omptel(t), "versio").Run()
	if typo.ExitCode != 1 || strings.Count(typo.Stderr, "\n") != 1 || !strings.Contains(typo.Stderr, "version") {
		t.Errorf("want one line that suggests version, got %v", typo)
	}
}

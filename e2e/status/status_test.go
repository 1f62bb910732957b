// Package status tests `omptel status` on real jobs.
package status

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type run struct {
	ID, Service, State string
	Step, Ranks        int
	Pace               float64 `json:"steps_per_second"`
}

func statusOf(t *testing.T, folder string) run {
	t.Helper()
	var answer struct{ Runs []run }
	result := testkit.Command(t, testkit.Omptel(t), "status", "--format", "json", folder).MustRun()
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil || len(answer.Runs) != 1 || result.Stderr != "" {
		t.Fatalf("want one run (%v): %v", err, result)
	}
	return answer.Runs[0]
}

func TestAJobIsWatchedUntilItDeadlocksAndIsCancelled(t *testing.T) {
	t.Parallel()
	mpi, folder := testkit.OpenMPI4, filepath.Join(t.TempDir(), "traces")
	program := mpi.Compile(t, "testdata/troubled.c", testkit.Naps(t))
	watch := testkit.Command(t, testkit.Omptel(t), "status", "--watch", folder).Start()
	job := mpi.Run(t, 2, program).Env("OMPTEL_FILE=" + folder + "/t.jsonl.gz").Start()

	watch.WaitForOutput("steps a second")
	if got := statusOf(t, folder); got.State != "running" || got.Step == 0 || got.Pace <= 0 || !strings.Contains(job.Greeting(), got.ID) {
		t.Errorf("the status is %+v, and the job said %q", got, job.Greeting())
	}
	expect.Contains(t, job.Greeting(), "`omptel report "+folder+"`")
	expect.Contains(t, testkit.Command(t, testkit.Omptel(t), "report", folder).MustRun().Stdout, "so far")

	testkit.Must(t, os.WriteFile(filepath.Join(job.Dir, "stuck"), nil, 0o600))
	watch.WaitForOutput("rank 0 waits for rank 1, which waits for rank 0")
	got := statusOf(t, folder)
	expect.Equal(t, "the status", got, run{ID: got.ID, Service: "troubled", State: "stalled", Step: got.Step, Ranks: 2})

	job.Signal(syscall.SIGTERM)
	if result := job.Wait(); strings.Contains(result.Stderr, "has begun") || strings.Contains(result.Stderr, "several traces") {
		t.Errorf("want one greeting and no trace to open: %v", result)
	}
	if strings.Contains(watch.Stdout(), "\x1b") {
		t.Errorf("a pipe was given escapes: %q", watch.Stdout())
	}
}

func TestAScriptIsGreetedOnceUnlessTheLogIsQuiet(t *testing.T) {
	t.Parallel()
	jacobi := testkit.Compile(t, filepath.Join(testkit.Root(t), "examples/jacobi/jacobi.c"))
	for level, greeted := range map[string]bool{"notices": true, "errors": false} {
		folder := t.TempDir()
		script := testkit.Command(t, testkit.Omptel(t), "run", "--file", folder, "--", "sh", "-c", `"$0" 8 2 && "$0" 8 2`, jacobi).
			Env("OMPTEL_LOG="+level, "OMPTEL_RUN_ID=twice").Start()
		expect.Equal(t, "stderr besides the greeting", script.Wait().Stderr, "")
		expect.Equal(t, "greeted", strings.Contains(script.Greeting(), "run twice has begun"), greeted)
		expect.Equal(t, "state", statusOf(t, folder).State, "ended")
	}
}

func TestWhatCannotBeShownIsOneClearLine(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	notes := filepath.Join(t.TempDir(), "notes.txt")
	testkit.Must(t, os.WriteFile(notes, []byte("no trace\n"), 0o600))
	for want, args := range map[string][]string{
		"name a trace file": {}, "no trace files": {folder}, "no such file": {folder + "/absent"}, "notes.txt": {notes},
		"use text or json": {"--format", "html", folder},
	} {
		result := testkit.Command(t, testkit.Omptel(t), append([]string{"status"}, args...)...).Run()
		if result.ExitCode != 1 || result.Stdout != "" || len(result.Notices()) != 1 || !strings.Contains(result.Stderr, want) {
			t.Errorf("want one line with %q: %v", want, result)
		}
	}
}

func TestTheGreetingNamesNoTemporaryFile(t *testing.T) {
	t.Parallel()
	jacobi := testkit.Compile(t, filepath.Join(testkit.Root(t), "examples/jacobi/jacobi.c"))
	program := testkit.Command(t, testkit.Omptel(t), "run", "--report", "--", jacobi, "8", "2").Env("OMPTEL_RUN_ID=r").Start()
	program.Wait()
	expect.Equal(t, "the greeting", program.Greeting(), "omptel: run r has begun\n")
}

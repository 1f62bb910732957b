package report_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestRunReportNeedsNoFileAndStillSends(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	temporary := t.TempDir()
	run := omptel(t, "run", "--report", "--", testkit.Compile(t, wasteSource)).To(collector).Env("TMPDIR=" + temporary).MustRun()

	expect.Equal(t, "the program's output", run.Stdout, "the middle of the rod is at 49.357 degrees\n")
	expect.Contains(t, run.Stderr, "Where the time went", "repeated mapping of u[0:n] at ", "waste.c:27")
	expect.Equal(t, "launches sent", collector.Spans().Totals()["submit"].Count, 200)
	for _, dir := range []string{temporary, run.Dir} {
		if left, _ := filepath.Glob(dir + "/*"); len(left) > 0 {
			t.Errorf("files were left behind: %q", left)
		}
	}
}

func TestRunReportCoversOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	first := omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, wasteSource)).MustRun()
	second := omptel(t, "run", "--report", "--", testkit.Compile(t, mendedSource)).Env("OMPTEL_FILE=trace.jsonl").In(first.Dir).MustRun()
	expect.Contains(t, second.Stderr, "mended.c")
	if strings.Contains(second.Stderr, "waste.c") {
		t.Errorf("the earlier run is in the report:\n%s", second.Stderr)
	}
	expect.Equal(t, "runs saved", len(reportAs[summary](t, "json", first.Dir).Runs), 2)
}

func TestRunReportAfterACrash(t *testing.T) {
	t.Parallel()
	run := omptel(t, "run", "--report", "--", testkit.Compile(t, "testdata/solver.c"), "crash").Run()
	expect.Equal(t, "signal", run.Signal, syscall.SIGABRT)
	expect.Contains(t, run.Stderr, "solver.c:17", "The run failed", "died of SIGABRT")
}

func TestRunReportIsSilentOnAnUntracedRank(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, mendedSource)
	stderrOf := func(rank string) string {
		return omptel(t, "run", "--report", "--file", "trace.jsonl", "--", program).
			Env("OMPTEL_RANKS=0", "OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_RANK="+rank).MustRun().Stderr
	}
	expect.Contains(t, stderrOf("0"), "The run took", "mended.c")
	expect.Equal(t, "rank 1", stderrOf("1"), "")
}

func TestTheOutputsNameChoosesTheFormat(t *testing.T) {
	t.Parallel()
	for name, beginning := range map[string]string{"r.HTML": "<!doctype html>", "r.json": "{", "r.txt": "ranks\n"} {
		result := omptel(t, "report", released(t, "first/ranks"), "-o", name).MustRun()
		content, err := os.ReadFile(filepath.Join(result.Dir, name))
		if err != nil || !strings.HasPrefix(string(content), beginning) || result.Stdout != "" {
			t.Errorf("%s: %v, begins with %.20q: %v", name, err, content, result)
		}
	}
}

func TestReportsBesideTheTracesStopNoLaterReport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(released(t, "first/ranks"))); err != nil {
		t.Fatal(err)
	}
	omptel(t, "report", ".", "--format", "perfetto", "-o", "timeline.json").In(dir).MustRun()
	omptel(t, "report", ".", "-o", "report.json").In(dir).MustRun()
	result := omptel(t, "report", ".").In(dir).MustRun()
	expect.Contains(t, result.Stdout, "ranks.c:15")
	expect.Contains(t, result.Stderr, "timeline.json", "report.json", "is skipped")
}

func TestWhatReadingSkippedIsInTheNotes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(released(t, "first/ranks"))))
	whole, err := os.ReadFile(filepath.Join(dir, "ranks.0.jsonl"))
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "ranks.0.jsonl"), slices.Concat(whole[:100], whole), 0o600))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "older.jsonl.xz"), []byte("\xfd7zXZ\x00"), 0o600))

	var got summary
	result := omptel(t, "report", "--format", "json", dir).MustRun()
	testkit.Must(t, json.Unmarshal([]byte(result.Stdout), &got))
	for _, text := range []string{result.Stderr, strings.Join(got.Runs[0].Notes, "\n")} {
		expect.Contains(t, text, "ranks.0.jsonl: line 1 is cut off", "older.jsonl.xz: it is compressed with xz")
	}
	expect.Equal(t, "spans", got.Runs[0].Spans, reportAs[summary](t, "json", released(t, "first/ranks")).Runs[0].Spans)
	expect.Equal(t, "partial", got.Runs[0].Partial, []string{})
}

func TestMistakesGetOneLineAndHarmNoFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	files := map[string]string{"empty.jsonl": "", "notes\x1b[2J.txt": "hello", "package.json": `{"name": "x"}`, "old.html": "an earlier report"}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for args, message := range map[string]string{
		"":                                      "name a trace file",
		"absent.jsonl":                          "absent.jsonl: no such file",
		"empty.jsonl -o old.html":               "empty.jsonl has no omptel spans",
		"notes\x1b[2J.txt":                      "notes\ufffd[2J.txt: line 1: not OTLP JSON",
		"package.json":                          "package.json: line 1: not OTLP JSON",
		"package.json -o package.json":          "package.json is one of the files to read",
		"empty.jsonl -o absent/r.html":          "cannot write absent/r.html",
		"empty.jsonl --format pdf":              "use text, json, html, csv, perfetto or pprof",
		"empty.jsonl --format csv":              "csv needs --table",
		"empty.jsonl --table calls":             "use spans, lines, kernels",
		"empty.jsonl --table spans -o old.html": "--table is for --format csv",
		"empty.jsonl --top -1":                  "--top is -1",
	} {
		result := omptel(t, append([]string{"report"}, strings.Fields(args)...)...).In(dir).Run()
		if result.ExitCode != 1 || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
			t.Errorf("report %q: %v", args, result)
		}
		expect.Contains(t, result.Stderr, message)
	}
	for name, want := range files {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		expect.Equal(t, name, string(content), want)
	}
}

func TestAFailedWriteLeavesTheOldReport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "r.html"), []byte("an earlier report"), 0o600))
	// The limit on a file's size stands in for a full disk.
	result := testkit.Command(t, "sh", "-c", `ulimit -f 8; exec "$@"`, "sh", testkit.Omptel(t), "report", released(t, "first/ranks"), "-o", "r.html").In(dir).Run()
	expect.Contains(t, result.Stderr, "cannot write r.html", "file too large")
	content, _ := os.ReadFile(filepath.Join(dir, "r.html"))
	files, _ := os.ReadDir(dir)
	expect.Equal(t, "exit status, content and files", []any{result.ExitCode, string(content), len(files)}, []any{1, "an earlier report", 1})
}

package report_test

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// readTables prints what pandas makes of the tables when it is given no option.
const readTables = `
import json, runpy, sys
import pandas as pd
tables = {name: pd.read_csv(name + ".csv") for name in sys.argv[2:]}
spans, steps = tables["spans"], tables["steps"]
plot = runpy.run_path(sys.argv[1])["plot"]
print(json.dumps({
    "rows": {name: len(table) for name, table in tables.items()},
    "text": sorted({column for table in tables.values() for column in table.select_dtypes(exclude=["number", "bool"])}),
    "sums": json.loads(spans.groupby("operation")[["count", "bytes", "seconds"]].sum().to_json(orient="index")),
    "folded": int(spans.folded.sum()),
    "kernelsWithoutStep": int(spans[(spans.operation == "submit") & ~spans.folded].step.isna().sum()),
    "steps": steps.groupby("rank")["count"].sum().tolist(),
    "curves": len(plot.lines),
}))
`

func TestPandasReadsTheTablesOfAFoldedRun(t *testing.T) {
	t.Parallel()
	const python = "/usr/bin/python3" // Debian's packages are for this one.
	if testkit.Command(t, testkit.Need(t, python), "-c", "import importlib.util as u; assert u.find_spec('pandas') and u.find_spec('matplotlib')").Run().ExitCode != 0 {
		testkit.Missing(t, "python3-pandas or python3-matplotlib is not installed")
	}
	program := testkit.OpenMPI4.CompileOffload(t, "testdata/ring.c", testkit.Naps(t))
	dir := testkit.OpenMPI4.Run(t, 2, program).Env("OMPTEL_FILE=traces/", "OMPTEL_STEP=ring.c:14").MustRun().Dir
	names := []string{"spans", "lines", "kernels", "variables", "steps", "ranks", "messages"}
	for _, name := range names {
		omptel(t, "report", "traces", "--table", name, "-o", name+".csv").In(dir).MustRun()
	}
	type total struct {
		Count, Bytes int64
		Seconds      float64
	}
	var got struct {
		Rows                               map[string]int
		Text                               []string
		Sums                               map[string]total
		Folded, KernelsWithoutStep, Curves int
		Steps                              []int
	}
	example := filepath.Join(testkit.Root(t), "examples/pandas/step_times.py")
	result := testkit.Command(t, python, append([]string{"-c", readTables, example}, names...)...).Env("MPLBACKEND=agg", "MPLCONFIGDIR="+t.TempDir()).In(dir).MustRun()
	testkit.Must(t, json.Unmarshal([]byte(result.Stdout), &got))

	expect.Equal(t, "columns that are not numbers", strings.Join(got.Text, " "), "construct file function host name operation program run symbol variable")
	expect.Equal(t, "rows", []int{got.Rows["kernels"], got.Rows["variables"], got.Rows["ranks"], got.Rows["messages"]}, []int{1, 1, 2, 2})
	expect.Equal(t, "each rank's steps", got.Steps, []int{5000, 5000})
	expect.Equal(t, "folded, kernels without a step, and curves", []any{got.Folded > 0, got.KernelsWithoutStep, got.Curves}, []any{true, 0, 2})
	_, err := os.Stat(filepath.Join(dir, "steps.png"))
	testkit.Must(t, err)

	run := reportAs[struct {
		Runs []struct{ Operations, MPI map[string]total }
	}](t, "json", filepath.Join(dir, "traces")).Runs[0]
	expect.Equal(t, "kinds of operation", len(got.Sums), len(run.Operations)+len(run.MPI))
	expect.Equal(t, "launches", got.Sums["submit"].Count, 10_000)
	for _, totals := range []map[string]total{run.Operations, run.MPI} {
		for name, want := range totals {
			if sum := got.Sums[name]; sum.Count != want.Count || sum.Bytes != want.Bytes || max(sum.Seconds-want.Seconds, want.Seconds-sum.Seconds) > 1e-6 {
				t.Errorf("%s: the rows add up to %+v, and the report has %+v", name, sum, want)
			}
		}
	}
}

func TestKernelsOfOneTemplateHaveARowEach(t *testing.T) {
	t.Parallel()
	dir := omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, "testdata/lambdas.cpp")).MustRun().Dir
	rows, err := csv.NewReader(strings.NewReader(omptel(t, "report", dir, "--format", "csv", "--table", "kernels").MustRun().Stdout)).ReadAll()
	testkit.Must(t, err)
	calls := map[string]int{}
	for _, row := range rows[1:] {
		calls[row[1]], _ = strconv.Atoi(row[6])
	}
	expect.Equal(t, "calls", calls, map[string]int{"each<relax()::lambda 1>": 6000, "each<relax()::lambda 2>": 12000, "each<main::lambda 1>": 1})
}

func TestWasteWithoutAFindingStillHasItsLine(t *testing.T) {
	t.Parallel()
	dir := omptel(t, "run", "--file", "trace.jsonl", "--", testkit.Compile(t, "../../examples/waste/halo.c")).MustRun().Dir
	text := omptel(t, "report", "--top", "0", dir).MustRun().Stdout
	if !regexp.MustCompile(`unused transfer .* 1 +8.00 MB +halo.c:\d+ +rate\[0:CELLS\]`).MatchString(text) {
		t.Errorf("want the line and the variable of the unused transfer:\n%s", text)
	}
}

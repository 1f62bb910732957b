package report_test

import (
	"bytes"
	"encoding/csv"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/flat"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/testkit/expect"
)

// columnsOf gives some columns of a table, with spaces between them.
func columnsOf(t *testing.T, name, columns string, traces ...*trace) (rows []string) {
	t.Helper()
	table, err := flat.New(name, report.NewBuilder())
	must(t, err)
	defer table.Close()
	_, err = read(save(t, traces...), table.Add)
	must(t, err)
	var out bytes.Buffer
	must(t, table.Write(&out))
	records, err := csv.NewReader(&out).ReadAll()
	must(t, err)
	for _, record := range records[1:] {
		var fields []string
		for column := range strings.FieldsSeq(columns) {
			fields = append(fields, record[slices.Index(records[0], column)])
		}
		rows = append(rows, strings.Join(fields, " "))
	}
	return rows
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	tr := single()
	for _, name := range []string{"=1+1", "+a", "-a", "@a", " =a", `a,"b"`, "a-b"} {
		tr.move("alloc", 7, name, 8, false)
	}
	want := []string{"'=1+1", "'+a", "'-a", "'@a", "' =a", `a,"b"`, "a-b"}
	expect.Equal(t, "spans", columnsOf(t, "spans", "variable", tr), want)
	expect.Equal(t, "variables", slices.Sorted(slices.Values(columnsOf(t, "variables", "variable", tr))), slices.Sorted(slices.Values(want)))
}

func TestASpanHasTheStepThatAskedForIt(t *testing.T) {
	tr := newTrace("run", 0)
	tr.mpi("MPI_Init", ms)
	submit := tr.launch(7, ms)
	tr.at("kernel", 4*ms, 5*ms, attributes{"omp.operation": "kernel"}).SetParentSpanID(submit.SpanID())
	tr.now = 3 * ms
	tr.launch(7, ms)
	tr.at("submit (folded)", 3*ms, 4*ms, attributes{"omp.operation": "submit", "omptel.folded.count": 9, "omptel.folded.duration": 500})
	tr.now = 6 * ms
	tr.mpi("MPI_Finalize", 4*ms)
	tr.at("step", ms, 3*ms, attributes{"omptel.role": "step", "omptel.step": 1})
	tr.at("step", 3*ms, 10*ms, attributes{"omptel.role": "step", "omptel.step": 2})
	expect.Equal(t, "spans", columnsOf(t, "spans", "name step start_seconds seconds count folded", tr.end()), []string{
		"MPI_Init  0 0.001 1 false", "submit 1 0.001 0.001 1 false", "kernel 1 0.004 0.001 1 false", "submit 2 0.003 0.001 1 false",
		"submit  0.003 0.0000005 9 true", "MPI_Finalize  0.006 0.004 1 false",
	})
	expect.Equal(t, "steps", columnsOf(t, "steps", "rank step seconds", tr), []string{"0 1 0.002", "0 2 0.003"})
}

func TestFoldedStepsShareARow(t *testing.T) {
	tr := single().with(format2)
	tr.at("step", 0, 7*ms, attributes{"omptel.role": "step", "omptel.step": 1})
	tr.now = 40 * ms
	tr.end(attributes{"omptel.profile": `{"time": 40000000, "steps": {"count": 7, "first": 1, "stride": 4, ` +
		`"times": [4000000, 8000000], "slowest": [{"step": 6, "time": 20000000}]}}`})
	expect.Equal(t, "steps", columnsOf(t, "steps", "step count seconds folded", tr), []string{"1 1 0.007 false", "2 3 0.003 true", "5 2 0.002 true", "6 1 0.02 false"})
}

func TestTheSpansTableHoldsNoRows(t *testing.T) {
	held := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	table, err := flat.New("spans", nil)
	must(t, err)
	defer table.Close()
	span, before := saved.Span{Process: &saved.Process{}, Operation: "submit", Count: 1}, held()
	for span.ID = 1; span.ID <= 200_000; span.ID++ {
		table.Add(&span)
	}
	if grown := held() - before; grown > 3e6 {
		t.Errorf("200,000 rows hold %d bytes", grown)
	}
	must(t, table.Write(io.Discard))
}

package hostcode

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

const (
	stallSource = "testdata/stall.c"
	stallLength = 400 * time.Millisecond
)

// runStall returns all spans, the stall's, and the folder of the trace files.
func runStall(t *testing.T, steps int, when, how string) (all testkit.Spans, stall testkit.Span, folder string) {
	t.Helper()
	mpi, collector, folder := testkit.OpenMPI4, testkit.StartReceiver(t, testkit.ReceiverOptions{}), t.TempDir()
	mpi.Run(t, 3, mpi.CompileOffload(t, stallSource, testkit.Naps(t)), fmt.Sprint(steps), when, how).To(collector).
		Env("OMPTEL_FILE=" + folder + "/t.jsonl").MustRun()
	all = collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{})
	name := fmt.Sprint("rank 1 step ", steps-7)
	stall = all.Children(all.Named(name).Only(t)).Operation("host").Filter(func(s testkit.Span) bool { return s.Duration() >= stallLength }).Only(t)
	return all, stall, folder
}

func TestASleepIsASpanBesideTheOtherRanksWaiting(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string]int{"among the first spans": 30, "folded": 400} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all, stall, folder := runStall(t, steps, "before", "sleep")
			want := fmt.Sprintf("host code from MPI_Barrier stall.c:%d to MPI_Allreduce stall.c:%d", marked(t, stallSource, "LOCAL"), marked(t, stallSource, "MEET"))
			expect.Equal(t, "its name", stall.Name, want)
			waiting := all.Traces()[stall.Trace].With(spans.KeyMPIOperation, "MPI_Allreduce").Filter(func(s testkit.Span) bool {
				return s.Resource.Int(spans.KeyMPIRank) != 1 && s.Start < stall.End && s.End >= stall.End
			})
			expect.Equal(t, "the calls that wait beside it", len(waiting), 2)

			contents := all.Role(spans.RoleContents).Filter(func(s testkit.Span) bool { return s.Resource.Int(spans.KeyMPIRank) == 1 })
			cause := contents.Children(contents.Named(fmt.Sprint("slow step ", steps-7)).Only(t)).Only(t)
			expect.Equal(t, "the cause in the table of contents", []string{cause.Name, cause.Links[0].ID}, []string{stall.Name, stall.ID})

			run, _ := reportOn(t, folder)
			expect.Equal(t, "whether it folded", run.Folded > 0, name == "folded")
			expect.Equal(t, "the report's operations", len(run.Operations), 0)
		})
	}
}

func TestAStallAtTheEndOfAStepIsNamedForItsFunction(t *testing.T) {
	t.Parallel()
	needSampling(t)
	_, stall, folder := runStall(t, 400, "after", "burn")
	run, _ := reportOn(t, folder)
	sampled, a := time.Duration(named(run.Functions, "checkpoint").Seconds*1e9), stall.Attributes
	if sampled < time.Second/2 || a.Has(spans.KeyHostBefore) || !strings.HasPrefix(a.Text(spans.KeyHostAfter), "MPI_Allreduce stall.c:") {
		t.Errorf("the function ran for %v, and the stall has %v", sampled, a)
	}
	// A function that had a core for only a small part of the stall need not give it its name.
	if a.Has(spans.KeyHostSampled) || sampled > stall.Duration()/5 {
		expect.Equal(t, "its name and function", []string{stall.Name, a.Text(spans.KeyFunction)}, []string{"host code in checkpoint", "checkpoint"})
		expect.Equal(t, "a tenth of it is sampled", a.Int(spans.KeyHostSampled) >= int64(stall.Duration()/10), true)
	}
}

package mpi_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type site struct {
	File, Module, Operation string
	Line                    int
}

// answers is a run of `omptel report --format json`.
type answers struct {
	Balance   float64
	Folded    int                            `json:"folded_spans"`
	MPI       map[string]struct{ Count int } `json:"mpi"`
	Findings  []struct{ Kind string }
	Steps     struct{ Count int }
	Processes []struct {
		Wall float64 `json:"wall_seconds"`
		Time map[string]float64
	}
	Failure *struct {
		site
		Rank        int
		Signal      string
		Application string `json:"application_span"`
		After       site
	}
	Hang *struct {
		Live, Deadlock bool
		Odd            []int `json:"odd_ranks"`
		Ranks          []struct {
			site
			Rank       int
			WaitingFor []int `json:"waiting_for"`
		}
	}
	Messages []struct{ From, To, Count, Bytes int }
	Sizes    []struct {
		UpTo         int `json:"up_to"`
		Count, Bytes int
	} `json:"message_sizes"`
	Uses []struct {
		site
		After site
		Count int
	}
	Tree []struct {
		Name string
		MPI  float64 `json:"mpi_seconds"`
		Host float64 `json:"host_seconds"`
	} `json:"application_tree"`
}

func reportOn(t *testing.T, folder string) (run answers, text string) {
	t.Helper()
	var parsed struct{ Runs []answers }
	testkit.Must(t, json.Unmarshal([]byte(testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", folder).MustRun().Stdout), &parsed))
	if len(parsed.Runs) != 1 {
		t.Fatalf("got %d runs", len(parsed.Runs))
	}
	return parsed.Runs[0], strings.Join(strings.Fields(testkit.Command(t, testkit.Omptel(t), "report", folder).MustRun().Stdout), " ")
}

// marked returns the line of a source that ends with this comment.
func marked(t *testing.T, source, comment string) int {
	t.Helper()
	content, err := os.ReadFile(source)
	testkit.Must(t, err)
	before, _, found := strings.Cut(string(content), "// "+comment+"\n")
	if !found {
		t.Fatalf("%s has no line %s", source, comment)
	}
	return strings.Count(before, "\n") + 1
}

// planted is a launch of four ranks that save their spans in a folder.
type planted struct {
	*testkit.Cmd
	folder string
	folded bool
}

func plant(t *testing.T, program string, folded bool, args ...string) planted {
	t.Helper()
	folder, command, rate := t.TempDir(), append([]string{program}, args...), "unlimited"
	if folded {
		command, rate = append(command, "fold"), "100"
	}
	launch := openMPI.Run(t, ranks, command...).Env("OMPTEL_FILE="+folder+"/t.jsonl", "OMPTEL_SPAN_RATE="+rate)
	return planted{launch, folder, folded}
}

func (p planted) report(t *testing.T) (answers, string) {
	t.Helper()
	run, text := reportOn(t, p.folder)
	expect.Equal(t, "whether it folded", run.Folded > 0, p.folded)
	return run, text
}

func foldedAndNot(t *testing.T, name string, test func(t *testing.T, folded bool)) {
	for name, folded := range map[string]bool{name: false, name + " folded": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // the ranks sleep
			test(t, folded)
		})
	}
}

// What the report makes of such figures is tested in package report, with times that are made up.
// A busy machine changes the times here, but not how they must agree with one another.
func TestARealRunHasTheFiguresThatWaitingIsJudgedBy(t *testing.T) {
	t.Parallel()
	const source, steps, slept = "testdata/waiting.c", 16, 16 * 0.02
	program := openMPI.CompileOffload(t, source, testkit.Naps(t))
	foldedAndNot(t, "a slow kernel", func(t *testing.T, folded bool) {
		launch := plant(t, program, folded)
		launch.MustRun()
		run, _ := launch.report(t)
		expect.Equal(t, "steps, sends and receives", []int{run.Steps.Count, run.MPI["MPI_Send"].Count, run.MPI["MPI_Recv"].Count}, []int{steps, steps, steps})
		expect.Equal(t, "ranks", len(run.Processes), ranks)
		if kernels := run.Processes[2].Time["kernels"]; kernels < 0.99*slept {
			t.Errorf("rank 2 slept for %g s in kernels that took %g s", slept, kernels)
		}
		// The sidecars measure the balance, and the parts come from the spans.
		var mean, most float64
		for _, p := range run.Processes {
			var sum float64
			for _, time := range p.Time {
				sum += time
			}
			if math.Abs(sum-p.Wall) > 1e-6 {
				t.Errorf("the parts of %g s are %v", p.Wall, p.Time)
			}
			work := p.Wall - p.Time["mpi"] - p.Time["start_and_exit"]
			mean, most = mean+work/ranks, max(most, work)
		}
		if math.Abs(run.Balance-mean/most) > 0.01 {
			t.Errorf("the balance is %g, but the ranks' mean work is %g s and the largest %g s", run.Balance, mean, most)
		}
	})
}

// Other work on the machine only makes these ranks wait longer for their core.
func TestThreeEvenRanksOnOneCoreAreStarvedAndNothingElse(t *testing.T) {
	t.Parallel()
	var allowed unix.CPUSet
	testkit.Must(t, unix.SchedGetaffinity(0, &allowed))
	core := 0
	for !allowed.IsSet(core) {
		core++
	}
	folder := t.TempDir()
	openMPI.Run(t, 3, testkit.Need(t, "taskset"), "-c", fmt.Sprint(core), openMPI.Compile(t, "testdata/crowded.c")).
		Env("OMPTEL_FILE=" + folder + "/").MustRun()
	run, text := reportOn(t, folder)
	if len(run.Findings) != 1 || run.Findings[0].Kind != "starved" {
		t.Fatalf("got %s", text)
	}
	expect.Contains(t, text, "Try first: give the program more cores")
	if !strings.Contains(text, "Its cgroup") { // The tests' own container may be the tighter limit.
		// Whether MPI's own threads count as busy too depends on how long they waited for the core.
		text = regexp.MustCompile(`with \d+ busy threads `).ReplaceAllString(text, "")
		expect.Contains(t, text, fmt.Sprintf("3 processes share 1 core: the affinity mask allows core %d,", core), "--bind-to core")
	}
}

func TestWorkBetweenPollsIsHostCodeInAnApplicationSpan(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	openMPI.Run(t, 2, openMPI.CompileOffload(t, "testdata/polling_spans.c")).Env("OMPTEL_FILE=" + folder + "/").MustRun()
	run, _ := reportOn(t, folder)
	expect.Equal(t, "spans", len(run.Tree), 2)
	for _, span := range run.Tree {
		if span.MPI <= 0 || span.Name == "works" && span.Host < 0.99*5*0.03 {
			t.Errorf("got %+v", span)
		}
	}
}

func TestTheFirstRankToDieComesFirst(t *testing.T) {
	t.Parallel()
	const source = "testdata/trouble.c"
	program, kernel := openMPI.CompileOffload(t, source, testkit.Naps(t)), marked(t, source, "KERNEL")
	die := func(t *testing.T, program string, folded bool, fault, words string) answers {
		launch := plant(t, program, folded, fault)
		launch.Env("OMPI_MCA_odls_base_sigkill_timeout=0").Run()
		testkit.WaitForSidecars(t)
		run, text := launch.report(t)
		if run.Failure == nil || run.Hang != nil || strings.Contains(text, "No findings") {
			t.Fatalf("got %s", text)
		}
		expect.Equal(t, "where", []any{run.Failure.Rank, run.Failure.Application}, []any{2, "solve"})
		expect.Contains(t, text[:500], words)
		return run
	}
	foldedAndNot(t, "in a kernel", func(t *testing.T, folded bool) {
		f := die(t, program, folded, "segv", fmt.Sprintf("Rank 2 died of SIGSEGV in the target region at trouble.c:%d", kernel)).Failure
		expect.Equal(t, "failure", []any{f.Signal, f.Operation, f.Line}, []any{"SIGSEGV", "target", kernel})
	})
	t.Run("without debug information", func(t *testing.T) {
		f := die(t, openMPI.CompileOffload(t, source, testkit.Naps(t), "-g0"), false, "segv", "Rank 2 died of SIGSEGV in the target region").Failure
		expect.Equal(t, "failure", []any{f.Operation, f.Module != "" || f.Line == kernel}, []any{"target", true})
	})
	t.Run("in MPI_Abort", func(t *testing.T) {
		f := die(t, program, false, "abort", "Rank 2 gave up in MPI_Abort").Failure
		expect.Equal(t, "failure", f.Line, marked(t, source, "ABORT"))
	})
	t.Run("killed in host code", func(t *testing.T) {
		f := die(t, program, false, "kill", "Rank 2 was ended by SIGKILL in host code").Failure
		expect.Equal(t, "failure", []any{f.Signal, f.After.Line}, []any{"SIGKILL", kernel})
	})
	t.Run("leaving early", func(t *testing.T) { die(t, program, false, "exit", "Rank 2 exited without calling MPI_Finalize") })
}

func (run answers) stuck() (lines []string) {
	for _, r := range run.Hang.Ranks {
		lines = append(lines, fmt.Sprintf("%d %s:%d %v", r.Rank, r.Operation, r.Line, r.WaitingFor))
	}
	return lines
}

func TestAHungJobSaysWhoWaitsForWhom(t *testing.T) {
	t.Parallel()
	const source = "testdata/trouble.c"
	program := openMPI.CompileOffload(t, source, testkit.Naps(t))
	start := func(launch planted) *testkit.Process {
		job := launch.Start()
		for rank := range ranks {
			job.WaitForOutput(fmt.Sprintf("rank %d is in step 2", rank))
		}
		return job
	}
	around := func(operation, comment, odd string) []string {
		others := fmt.Sprintf(" %s:%d [2]", operation, marked(t, source, comment))
		return []string{"0" + others, "1" + others, odd, "3" + others}
	}
	foldedAndNot(t, "a deadlock that is cancelled", func(t *testing.T, folded bool) {
		launch := plant(t, program, folded, "deadlock")
		job := start(launch)
		time.Sleep(3 * time.Second) // a call counts as stuck once it has been open for a second
		job.Signal(syscall.SIGTERM)
		job.Wait()
		testkit.WaitForSidecars(t)
		run, text := launch.report(t)
		if run.Hang == nil || run.Hang.Live || !run.Hang.Deadlock || len(run.Findings) > 0 {
			t.Fatalf("got %s", text)
		}
		expect.Equal(t, "ranks", run.stuck(), around("MPI_Barrier", "BARRIER", fmt.Sprintf("2 MPI_Wait:%d [1]", marked(t, source, "WAIT"))))
		expect.Contains(t, text[:800], "Rank 2 is the odd one out", "rank 2 waits for rank 1, which waits for rank 2")
	})
	// These only sleep, for longer than it takes to be noticed.
	for fault, odd := range map[string]string{"endless": fmt.Sprintf("2 target:%d []", marked(t, source, "KERNEL")), "host": "2 :0 []"} {
		t.Run(fault+" while it runs", func(t *testing.T) {
			t.Parallel()
			launch := plant(t, program, fault == "host", fault)
			job := start(launch)
			time.Sleep(5 * time.Second)
			var run answers
			testkit.Eventually(t, "all ranks in the report", func() bool {
				time.Sleep(300 * time.Millisecond)
				run, _ = reportOn(t, launch.folder)
				return run.Hang != nil && len(run.Hang.Ranks) == ranks
			})
			job.Signal(syscall.SIGTERM)
			job.Wait()
			expect.Equal(t, "ranks", run.stuck(), around("MPI_Test", "POLL", odd))
			expect.Equal(t, "hang", []any{run.Hang.Live, run.Hang.Deadlock, run.Hang.Odd, run.Failure == nil}, []any{true, false, []int{2}, true})
		})
	}
	t.Run("a long wait that ends is no hang, and counts once", func(t *testing.T) {
		t.Parallel()
		launch := plant(t, program, false, "slow")
		job := start(launch)
		count := func(notice string) int {
			content, _ := os.ReadFile(launch.folder + "/t.0.jsonl") // absent at first
			return strings.Count(string(content), notice)
		}
		testkit.Eventually(t, "the notice of a long wait", func() bool { return count("still in MPI_Test") > 0 })
		testkit.Must(t, os.WriteFile(job.Dir+"/go on", nil, 0o600))
		expect.Equal(t, "exit status", job.Wait().ExitCode, 0)
		run, text := launch.report(t)
		if run.Hang != nil || run.Failure != nil || run.MPI["MPI_Ibarrier"].Count != 4*ranks {
			t.Errorf("got %s", text)
		}
		expect.Equal(t, "notices", []int{count("still in MPI_Test"), count("no longer in")}, []int{1, 1})
	})
}

func TestMessagesAndAWrappersUsesAreExact(t *testing.T) {
	t.Parallel()
	const source = "testdata/talk.c"
	program := openMPI.CompileOffload(t, source, testkit.Naps(t))
	foldedAndNot(t, "a chain", func(t *testing.T, folded bool) {
		launch := plant(t, program, folded)
		launch.MustRun()
		run, _ := launch.report(t)
		expect.Equal(t, "messages", fmt.Sprint(run.Messages), "[{0 1 30 50160} {1 2 30 50160} {2 3 30 50160}]")
		expect.Equal(t, "sizes", fmt.Sprint(run.Sizes), "[{8 60 480} {8192 30 150000}]")
		uses := map[[2]int]int{}
		for _, use := range run.Uses {
			uses[[2]int{use.Line, use.After.Line}] = use.Count
		}
		wrapper := marked(t, source, "WRAPPER")
		expect.Equal(t, "uses", uses, map[[2]int]int{{wrapper, marked(t, source, "FIRST")}: 30 * ranks, {wrapper, marked(t, source, "SECOND")}: 60 * ranks})
	})
}

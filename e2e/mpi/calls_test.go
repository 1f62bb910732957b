package mpi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// listed gives a rank's calls in order, each as its name and whichever of peer, bytes and polls it has.
func listed(all testkit.Spans, rank int64) string {
	var list []string
	for _, s := range inOrder(ofRank(all, rank)) {
		words := []string{strings.TrimPrefix(s.Name, "MPI_")}
		for _, key := range [][2]string{{spans.KeyMPIPeer, "@%v"}, {spans.KeyMPIBytes, "%vB"}, {spans.KeyMPIPolls, "x%v"}} {
			if s.Attributes.Has(key[0]) {
				words = append(words, fmt.Sprintf(key[1], s.Attributes[key[0]]))
			}
		}
		list = append(list, strings.Join(words, " "))
	}
	return strings.Join(list, ", ")
}

// scenarioCalls is what a rank of testdata/calls.c does.
type scenarioCalls struct {
	scenario string
	rank     int64
	want     string
}

var (
	callsOfMPI3 = []scenarioCalls{
		{"in_place", 1, "Allgatherv 8B, Iallgatherv 8B, Wait, Gatherv @1 8B, Scatterv @1 8B, Alltoall 24B, Alltoallv 36B, " +
			"Alltoallw 51B, Ialltoallw 51B, Wait"},
		{"in_place", 2, "Allgatherv 12B, Iallgatherv 12B, Wait, Gatherv @1 12B, Scatterv @1 12B, Alltoall 24B, Alltoallv 48B, " +
			"Alltoallw 40B, Ialltoallw 40B, Wait"},
		{"neighbors", 0, "Cart_create, Neighbor_alltoall 8B, Ineighbor_alltoallv 8B, Wait, Dist_graph_create_adjacent, Neighbor_alltoallw 17B"},
		{"neighbors", 1, "Cart_create, Neighbor_alltoall 16B, Ineighbor_alltoallv 12B, Wait, Dist_graph_create_adjacent, Neighbor_alltoallw 0B"},
		{"one_sided", 1, "Comm_split, Win_allocate, Win_fence, Put @2 8B, Accumulate @2 12B, Win_fence, Win_lock @2, Rget @2 16B, Wait, " +
			"Fetch_and_op @2 4B, Win_unlock @2, Win_free"},
		{"files", 0, "File_open, File_write_at_all 20B, File_iwrite_at_all 8B, Wait, File_sync, Barrier, File_read_at 12B, File_close"},
		{"two_kinds_of_poll", 0, "Irecv @0, Test x1234, Improbe x1234, Send @0 4B, Wait @0 4B"},
		{"first_run", 0, "Iprobe x1001"},
		{"second_run", 0, "Iprobe x502"},
		{"work_between_polls", 0, "Iprobe x20"},
		{"thread_that_ends", 0, "Iprobe x777"},
		{"pause_one_rank", 0, "Isend @1 4B, Recv @2 4B, Wait, Send @1 12B, Wait @2 12B, Isend @1 16B, Recv @2 16B, Wait"},
	}
	callsOfOpenMPI5 = []scenarioCalls{
		{"persistent_collective", 0, "Bcast_init @2, Start @2 28B, Wait, Request_free"},
		{"partitioned", 0, "Precv_init @2, Psend_init @1, " +
			strings.Repeat("Startall @1 24B, Pready_range, Waitall @2 24B, Sendrecv_replace @1 4B, ", 2) + "Request_free, Request_free"},
	}
	callsOfMPI4 = []scenarioCalls{{"large_counts", 2, "Allgatherv_c 12B, Allreduce_c 20B"}}
)

func TestCalls(t *testing.T) {
	t.Parallel()
	underBoth(t, testCalls)
}

func testCalls(t *testing.T, mpi testkit.MPI) {
	command, wanted := []string{mpi.Compile(t, "testdata/calls.c", testkit.Naps(t))}, callsOfMPI3
	if mpi.Name != openMPI.Name {
		wanted = slices.Concat(wanted, callsOfOpenMPI5)
	}
	if mpi.Family == mpich.Family {
		command, wanted = append(command, "with threads"), slices.Concat(wanted, callsOfMPI4)
	}
	all, result := collect(t, mpi.Run(t, 3, command...))
	if len(result.Notices()) > 0 {
		t.Error(result)
	}
	s := scenarios{all}
	for _, calls := range wanted {
		if got := listed(s.calls(calls.scenario), calls.rank); got != calls.want {
			t.Errorf("%s, rank %d:\nwant %s\n got %s", calls.scenario, calls.rank, calls.want, got)
		}
	}
	if partitioned := s.calls("partitioned"); mpi.Name != openMPI.Name && countLinks(partitioned) != 3*4 {
		t.Errorf("want every message linked, got %v", partitioned)
	}
	checkLinks(t, all, s.calls("partitioned"))
	t.Run("work between polls is not time in MPI", s.testPollTime)
	t.Run("links are right after a pause", s.testPause)
}

func (s scenarios) testPollTime(t *testing.T) {
	for _, run := range s.all.Filter(has(spans.KeyMPIPolls)) {
		if inside := run.Attributes.Int(spans.KeyMPIPollsDuration); inside <= 0 || inside > run.End-run.Start || run.Attributes.Has(spans.KeyIncomplete) {
			t.Errorf("%s lasts %d ns, and has %v", run.Name, run.End-run.Start, run.Attributes)
		}
	}
	const slept = 19 * 10_000_000
	for _, run := range s.calls("work_between_polls") {
		if between := run.End - run.Start - run.Attributes.Int(spans.KeyMPIPollsDuration); between < slept*99/100 {
			t.Errorf("only %d ns are between the polls", between)
		}
	}
}

func (s scenarios) testPause(t *testing.T) {
	// Rank 1 cannot know that the send of its 8 bytes is not shown.
	shown := s.calls("pause_one_rank").Filter(func(call testkit.Span) bool {
		return rankOf(call) != 1 || call.Attributes.Int(spans.KeyMPIBytes) != 8
	})
	if countLinks(shown) != 3+3+4 {
		t.Errorf("got %v", shown)
	}
	checkLinks(t, s.all, shown)
}

func TestARankThatIsKilledWhilePollingShowsTheRun(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	mpich.Run(t, 1, mpich.Compile(t, "testdata/stuck.c")).To(collector).Run()
	run := collector.Spans().Named("MPI_Iprobe").Only(t)
	if run.Attributes[spans.KeyIncomplete] != true || run.Attributes.Int(spans.KeyMPIPolls) < 2 {
		t.Errorf("got %+v", run)
	}
}

func TestADeathWellAfterARunOfPollsIsNotInIt(t *testing.T) {
	t.Parallel()
	result := mpich.Run(t, 1, mpich.Compile(t, "testdata/polled.c")).Env("OMPTEL_FILE=traces/").Run()
	files, _ := filepath.Glob(filepath.Join(result.Dir, "traces/*"))
	if run := testkit.ReadFiles(t, files...).Named("MPI_Iprobe").Only(t); run.Failed || run.Attributes.Int(spans.KeyMPIPolls) < 256 {
		t.Errorf("got %+v", run)
	}
	report := testkit.Command(t, testkit.Omptel(t), "report", filepath.Join(result.Dir, "traces")).MustRun().Stdout
	if !regexp.MustCompile(`in host code[^.]*after[^.]*polled\.c:11`).MatchString(report) {
		t.Errorf("want a death in host code after the polls:\n%s", report)
	}
}

func TestAWorkersPollsStayInTheirParallelRegion(t *testing.T) {
	t.Parallel()
	all, _ := collect(t, mpich.Run(t, 1, mpich.CompileOffload(t, "testdata/team.c")))
	var got []string
	for _, region := range inOrder(all.Operation("parallel")) {
		got = append(got, listed(all.Children(region), 0))
	}
	if diff := cmp.Diff([]string{"Iprobe x10", "Iprobe x10", "", "Iprobe x10"}, got); diff != "" {
		t.Errorf("%s\n%v", diff, all)
	}
}

func TestSpawnedProcessesJoinTheRun(t *testing.T) {
	t.Parallel()
	// MPICH 4.0 cannot spawn over UCX, with or without omptel.
	testSpawning(t, openMPI)
}

func testSpawning(t *testing.T, mpi testkit.MPI) {
	folder, program := filepath.Split(mpi.Compile(t, "testdata/spawn.c"))
	launch := mpi.Launch(t, 2, testkit.Omptel(t), "run", "--service", "from a flag", "--", folder+program, folder, program)
	all, result := collect(t, launch.Env("MPIR_CVAR_CH4_NETMOD=ofi"))
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	slices.Sort(lines)
	if diff := cmp.Diff([]string{"child of no arguments", "child of no arguments", "child of the first", "child of the second"}, lines); diff != "" {
		t.Errorf("%s\n%v", diff, result)
	}
	processes := all.Role(spans.RoleProcess)
	joined := processes.Filter(func(s testkit.Span) bool {
		return s.Resource["service.name"] == "from a flag" && s.Resource[spans.KeyRunID] == processes[0].Resource[spans.KeyRunID]
	})
	if len(joined) != 6 || countLinks(all) != 6 || len(result.Notices()) > 0 {
		t.Errorf("want six processes of one run, each with a link; got %v\n%v", all, result)
	}
	checkLinks(t, all, all)
}

func TestSpawnedProcessesWriteFilesOfTheirOwn(t *testing.T) {
	t.Parallel()
	folder, program := filepath.Split(openMPI.Compile(t, "testdata/spawn.c"))
	result := openMPI.Launch(t, 2, testkit.Omptel(t), "run", "--file", "traces/t.jsonl", "--", folder+program, folder, program).MustRun()
	if files, err := os.ReadDir(filepath.Join(result.Dir, "traces")); err != nil || len(files) != 6 {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestProcessesSpawnedElsewhereWriteBesideTheirParent(t *testing.T) {
	t.Parallel()
	folder, program := filepath.Split(openMPI.Compile(t, "testdata/spawn.c"))
	start := filepath.Join(t.TempDir(), "100%ready")
	testkit.Must(t, os.Mkdir(start, 0o700))
	openMPI.Run(t, 2, folder+program, folder, program, t.TempDir()).In(start).Env("OMPTEL_FILE=traces/").MustRun()
	if files, err := os.ReadDir(filepath.Join(start, "traces")); err != nil || len(files) != 6 {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestAProgramThatUsesOnlySessionsIsTraced(t *testing.T) {
	t.Parallel()
	under(t, []testkit.MPI{testkit.OpenMPI5, testkit.MPICH5}, func(t *testing.T, mpi testkit.MPI) {
		all, result := collect(t, mpi.Run(t, 2, mpi.Compile(t, "testdata/session.c")))
		const want = "Session_init, Comm_create_from_group, Allreduce 4B, Comm_free, Session_finalize"
		if got := listed(calls(all), 1); got != want || len(result.Notices()) > 0 {
			t.Errorf("want %s, got %s\n%v", want, got, result)
		}
	})
}

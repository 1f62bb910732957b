package report_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/testkit/expect"
)

// world makes up ranks that each have a host and a clock of their own. A rank's `now` is true time.
type world struct {
	ranks []*trace
	ahead func(rank int, now time.Duration) time.Duration
	ids   *rand.Rand
	work  []time.Duration // since the last barrier
}

const latency = 20 * µs

func newWorld(size int, ahead ...time.Duration) *world {
	w := &world{ids: rand.New(rand.NewPCG(1, 2)), work: make([]time.Duration, size)}
	ahead = append(ahead, make([]time.Duration, size)...)
	w.ahead = func(rank int, _ time.Duration) time.Duration { return ahead[rank] }
	for rank := range size {
		w.ranks = append(w.ranks, newTrace("run", int64(rank)).with(format2).with(attributes{"host.name": fmt.Sprint("node", rank)}))
		w.call(rank, "MPI_Init", ms)
	}
	return w
}

func (w *world) call(rank int, name string, end time.Duration, sets ...attributes) {
	tr := w.ranks[rank]
	tr.at(name, tr.now+w.ahead(rank, tr.now), end+w.ahead(rank, end), append(sets, attributes{"mpi.operation": name})...)
	tr.now = end
}

func (w *world) compute(rank int, length time.Duration) {
	w.ranks[rank].now += length
	w.work[rank] += length
}

func (w *world) id() string { return fmt.Sprintf("%016x", w.ids.Uint64()) }

// send puts each sender's calls on the line 100 past its rank, and each receiver's 200 past.
func (w *world) send(from, to int) {
	message, sent := attributes{"mpi.message.id": w.id(), "mpi.bytes": 8}, w.ranks[from].now
	w.call(from, "MPI_Send", sent+µs, message, line(100+from), attributes{"mpi.peer": to})
	w.call(to, "MPI_Recv", max(w.ranks[to].now+µs, sent+latency), message, line(200+to), attributes{"mpi.peer": from})
}

func (w *world) barrier() {
	var last time.Duration
	for _, tr := range w.ranks {
		last = max(last, tr.now)
	}
	id := w.id()
	for rank := range w.ranks {
		w.call(rank, "MPI_Barrier", last+latency+time.Duration(w.ids.Int64N(int64(latency))), line(50),
			attributes{"mpi.collective.id": id, "mpi.collective.size": len(w.ranks), "mpi.collective.work": int64(w.work[rank])})
		w.work[rank] = 0
	}
}

// end gives each rank's process span these attributes, or else finalizes MPI.
func (w *world) end(t *testing.T, endings ...attributes) report.Run {
	t.Helper()
	for rank, tr := range w.ranks {
		ending := attributes{"process.exit.code": 0}
		if endings != nil {
			ending = endings[rank]
		} else {
			w.call(rank, "MPI_Finalize", tr.now+ms)
		}
		tr.at("app", w.ahead(rank, 0), tr.now+w.ahead(rank, tr.now), ending, attributes{"omptel.role": "process"})
	}
	return reportOf(t, w.ranks...).Runs[0]
}

func TestClockOffsetsAreFoundAndMakeNoSenderLate(t *testing.T) {
	ahead := []time.Duration{0, 30 * ms, -7 * ms, 2 * ms}
	for name, talk := range map[string]func(*world){
		"barriers": (*world).barrier,
		"a chain of neighbours": func(w *world) {
			for rank := range 3 {
				w.send(rank, rank+1)
				w.send(rank+1, rank)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, skewed := range []bool{false, true} {
				w := newWorld(4)
				if skewed {
					w = newWorld(4, ahead...)
				}
				for range 50 {
					for rank := range 4 {
						w.compute(rank, 10*ms)
					}
					talk(w)
				}
				run := w.end(t)
				expect.Equal(t, "findings", briefly(run.Findings), nil)
				expect.Equal(t, "a note", strings.Contains(strings.Join(run.Notes, ""), "clocks differ by up to 37.0 ms"), skewed)
				expect.Equal(t, "hosts", len(run.ClockOffsets) == 4, skewed)
				for rank, offset := range run.ClockOffsets {
					if math.Abs(offset.Seconds-ahead[rank].Seconds()) > 5*latency.Seconds() {
						t.Errorf("got %+v, want %v", offset, ahead[rank])
					}
				}
			}
		})
	}
}

func TestOneWayMessagesGiveOnlyTheLeastThatClocksDiffer(t *testing.T) {
	for least, ahead := range map[string][]time.Duration{"30.0 ms": {0, -30 * ms, 45 * ms}, "20.0 ms": {0, -20 * ms, 0, -20 * ms}} {
		w := newWorld(len(ahead), ahead...)
		for range 50 {
			w.compute(0, 3*ms)
			for rank := range len(ahead) - 1 {
				w.send(rank, rank+1)
			}
		}
		run := w.end(t)
		if notes := strings.Join(run.Notes, ""); !strings.Contains(notes, "clocks differ by at least "+least) || strings.Contains(notes, "drifted") {
			t.Errorf("with clocks %v ahead, the notes are %q", ahead, notes)
		}
		for rank, offset := range run.ClockOffsets {
			expect.Equal(t, offset.Host+" is unbounded", offset.Unbounded, rank > 0)
		}
	}
}

func TestNoReceiveEndsBeforeItsSendBegins(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		ahead := make([]time.Duration, 2+random.IntN(30))
		for rank := range ahead {
			ahead[rank] = time.Duration(random.Int64N(int64(20 * ms)))
		}
		w := newWorld(len(ahead), ahead...)
		for range 200 {
			from := random.IntN(len(ahead))
			w.compute(from, time.Duration(random.Int64N(int64(3*ms))))
			w.send(from, (from+1+random.IntN(len(ahead)-1))%len(ahead))
		}
		builder, sends, receives := report.NewBuilder(), map[string]saved.Span{}, map[string]saved.Span{}
		_, err := read(save(t, w.ranks...), func(span *saved.Span) {
			if builder.Add(span); span.MPIOperation == "MPI_Send" {
				sends[span.Text("mpi.message.id")] = *span
			} else if span.MPIOperation == "MPI_Recv" {
				receives[span.Text("mpi.message.id")] = *span
			}
		})
		must(t, err)
		offsets := builder.ClockOffsets()
		for id, receive := range receives {
			if send := sends[id]; receive.End+offsets[receive.Process] < send.Start+offsets[send.Process] {
				t.Fatalf("seed %d: rank %d got a message before rank %d sent it", seed, receive.Process.Rank, send.Process.Rank)
			}
		}
	}
}

func TestClocksThatDriftAreSaidTo(t *testing.T) {
	w := newWorld(2)
	w.ahead = func(rank int, now time.Duration) time.Duration { return time.Duration(rank) * now / 1000 }
	for range 10 {
		w.compute(0, time.Second)
		w.compute(1, time.Second)
		w.barrier()
	}
	expect.Contains(t, strings.Join(w.end(t).Notes, ""), "They also drifted")
}

func TestImbalanceMattersFromFivePercent(t *testing.T) {
	for _, c := range []struct {
		name  string
		extra func(rank, step int) bool
		by    time.Duration
		want  string
	}{
		{"a rank 8% slower", func(rank, _ int) bool { return rank == 1 }, 8 * ms, "waiting for rank 1"},
		{"a rank 6% slower", func(rank, _ int) bool { return rank == 1 }, 6 * ms, ""},
		{"each in turn 8% slower", func(rank, step int) bool { return rank == step%4 }, 8 * ms, "changes from step to step"},
		{"each in turn 6% slower", func(rank, step int) bool { return rank == step%4 }, 6 * ms, ""},
	} {
		w := newWorld(4)
		for step := range 20 {
			for rank := range 4 {
				if w.compute(rank, 100*ms); c.extra(rank, step) {
					w.compute(rank, c.by)
				}
			}
			w.barrier()
		}
		switch run := w.end(t); {
		case c.want == "":
			expect.Equal(t, c.name, briefly(run.Findings), nil)
		case len(run.Findings) != 1:
			t.Errorf("%s: got %+v", c.name, run.Findings)
		default:
			expect.Contains(t, run.Findings[0].Evidence, c.want)
			expect.Equal(t, c.name, run.Findings[0].Saving, report.Duration(20*c.by*3/4))
		}
	}
}

func TestWaitingThatIsMeantIsNoFinding(t *testing.T) {
	farm := newWorld(4)
	for range 20 {
		for worker := 1; worker < 4; worker++ {
			farm.send(0, worker)
			farm.compute(worker, 50*ms)
		}
		for worker := 1; worker < 4; worker++ {
			farm.send(worker, 0)
		}
	}
	expect.Equal(t, "a rank that hands out work", briefly(farm.end(t).Findings), nil)

	pingPong := newWorld(2)
	for range 4000 {
		pingPong.send(0, 1)
		pingPong.send(1, 0)
	}
	expect.Equal(t, "a ping-pong", briefly(pingPong.end(t).Findings), nil)
}

func TestTheFirstToDieIsJudgedOnOneClock(t *testing.T) {
	signal := func(name string) attributes { return attributes{"omptel.exit.signal": name} }
	for name, c := range map[string]struct {
		endings []attributes
		later   time.Duration // than rank 1's end
	}{
		"two crashes":                  {[]attributes{signal("SIGSEGV"), signal("SIGSEGV"), signal("SIGTERM")}, 10 * ms},
		"a crash that is noticed late": {[]attributes{signal("SIGKILL"), signal("SIGBUS"), signal("SIGKILL")}, -100 * ms},
		"killed for its memory":        {[]attributes{signal("SIGTERM"), signal("SIGKILL"), signal("SIGTERM")}, 0},
		"others abort without it":      {[]attributes{signal("SIGABRT"), signal("SIGKILL"), {"process.exit.code": 1}}, 500 * ms},
	} {
		w := newWorld(3, 0, 40*ms)
		for range 5 {
			w.barrier()
		}
		w.compute(0, time.Second+c.later)
		w.compute(1, time.Second)
		w.compute(2, time.Second+c.later)
		expect.Equal(t, name, *w.end(t, c.endings...).Failure.Rank, 1)
	}
}

func TestARingOfReceivesIsADeadlockWithNoOddRank(t *testing.T) {
	w := newWorld(3)
	for rank, tr := range w.ranks {
		tr.at("still in MPI_Recv", ms, 6*time.Second, line(9),
			attributes{"omptel.role": "open", "omptel.open.operation": "MPI_Recv", "omptel.open.peers": []any{fmt.Sprint((rank + 1) % 3)}})
	}
	hang := reportOf(t, w.ranks...).Runs[0].Hang
	expect.Equal(t, "hang", []any{hang.Live, hang.Deadlock, hang.OddRanks}, []any{true, true, []int64{}})
	expect.Contains(t, strings.Join(hang.Summary, " "), "Ranks 0, 1 and 2 have been in MPI_Recv at app.c:9 for 6.00 s",
		"rank 0 waits for rank 1, which waits for rank 2, which waits for rank 0.")
}

func TestRanksThatAreLateInTurnInAnExchange(t *testing.T) {
	for coreWait, want := range map[time.Duration]string{0: "changes from step to step", time.Second: "had no core"} {
		w := newWorld(2)
		for step := range 20 {
			w.compute(0, 100*ms)
			w.compute(1, 100*ms)
			w.compute(step%2, 30*ms)
			ids, last := []string{w.id(), w.id()}, max(w.ranks[0].now, w.ranks[1].now)
			for rank := range 2 {
				w.call(rank, "MPI_Sendrecv", last+latency, line(7), attributes{"mpi.peer": 1 - rank, "mpi.message.id": ids[rank], "mpi.message.ids": []any{ids[1-rank]}})
			}
		}
		ending := attributes{"process.exit.code": 0, "omptel.core_wait.duration": int64(coreWait)}
		run := w.end(t, ending, ending)
		expect.Equal(t, "findings", len(run.Findings), 1)
		expect.Contains(t, run.Findings[0].Evidence, want)
		if coreWait == 0 {
			expect.Equal(t, "the wait is saved once", run.Saving, report.Duration(300*ms))
		}
	}
}

func TestReceivesThatCannotBeJudgedAreNoted(t *testing.T) {
	for _, c := range []struct {
		call    string
		matched int
		time    time.Duration
		noted   bool
	}{
		{"MPI_Recv", 0, 500 * ms, true}, {"MPI_Waitall", 0, 500 * ms, true},
		{"MPI_Recv", 5, 500 * ms, false}, {"MPI_Recv", 0, 60 * ms, false}, {"MPI_Barrier", 0, 500 * ms, false},
	} {
		w := newWorld(2)
		for range c.matched {
			w.send(0, 1)
		}
		w.compute(0, time.Second)
		w.compute(1, time.Second)
		w.call(1, "MPI_Irecv", w.ranks[1].now)
		w.call(1, c.call, w.ranks[1].now+c.time, line(201), attributes{"omptel.folded.count": 30, "omptel.folded.duration": int64(c.time)})
		notes := strings.Join(w.end(t).Notes, " ")
		expect.Equal(t, fmt.Sprint(c), strings.Contains(notes, "could not be matched"), c.noted)
	}
}

func TestAListenerIsNeitherWaitingNorLateNorHung(t *testing.T) {
	w, listening := newWorld(2), attributes{"omptel.listening": true, "thread.id": 8}
	for range 10 {
		w.compute(0, 20*ms)
		w.compute(1, 200*ms)
		w.barrier()
	}
	for rank, tr := range w.ranks {
		message := attributes{"mpi.message.id": w.id(), "mpi.peer": rank}
		tr.at("MPI_Recv", ms, tr.now+µs, line(13), message, listening, attributes{"mpi.operation": "MPI_Recv"})
		w.call(rank, "MPI_Send", tr.now+µs, line(29), message)
	}
	run := w.end(t)
	expect.Equal(t, "findings", headings(run.Findings), []string{"imbalance line 0 on rank 1"})
	expect.Equal(t, "balance and receives", []any{fmt.Sprintf("%.2f", run.Balance), run.MPI["MPI_Recv"].Count}, []any{"0.55", int64(2)})
	nearly(t, "MPI", run.Time[report.InMPI], 1800*ms)
	nearly(t, "listening", run.ListeningTime, 4000*ms)

	for _, c := range []struct{ mainStands, knowsSender, hung bool }{{false, true, false}, {true, false, false}, {true, true, true}} {
		w = newWorld(2)
		for rank, tr := range w.ranks {
			open := attributes{"omptel.role": "open", "omptel.open.operation": "MPI_Recv"}
			if c.knowsSender {
				open["omptel.open.peers"] = []any{fmt.Sprint(1 - rank)}
			}
			if tr.at("still in MPI_Recv", ms, 6*time.Second, listening, open); c.mainStands {
				tr.at("still in host code", ms, 6*time.Second, attributes{"omptel.role": "open"})
			}
		}
		expect.Equal(t, fmt.Sprintf("%+v", c), reportOf(t, w.ranks...).Runs[0].Hang != nil, c.hung)
	}
}

func TestNestedCallsAndTheSendsOfAStartallCountOnce(t *testing.T) {
	tr := newTrace("run", 0).with(format2)
	tr.mpi("MPI_Startall", ms, attributes{"mpi.peer": 1, "mpi.bytes": 8})
	tr.mpi("MPI_Startall", 0, attributes{"mpi.peer": 1, "mpi.bytes": 8, "mpi.continued": true})
	tr.now += 500 * ms
	tr.at("MPI_Recv", tr.now, tr.now+time.Second, attributes{"mpi.operation": "MPI_Recv"})
	tr.mpi("MPI_Finalize", time.Second+ms, attributes{"mpi.nested.duration": int64(time.Second)})
	run := reportOf(t, tr.end()).Runs[0]
	expect.Equal(t, "MPI_Startall", run.MPI["MPI_Startall"].Total, report.Total{Count: 1, Bytes: 16, Time: report.Duration(ms)})
	expect.Equal(t, "messages", run.Messages[0].Count, 2)
	expect.Equal(t, "time in MPI and outside", []report.Duration{run.Total.MPI.Time, run.HostTime}, []report.Duration{1002e6, 500e6})
}

func TestWaitingThatAPauseHidesIsNoWork(t *testing.T) {
	w := newWorld(2)
	w.compute(0, 2*time.Second)
	w.compute(1, time.Second)
	w.call(1, "MPI_Recv", w.ranks[0].now)
	run := w.end(t, attributes{"omptel.paused.duration": int64(time.Second)}, attributes{})
	expect.Equal(t, "findings", headings(run.Findings), nil)
}

func TestMessagesToAnotherWorldAreNoted(t *testing.T) {
	ending := attributes{"mpi.wait.duration": 0, "mpi.sent.elsewhere": 2}
	expect.Contains(t, strings.Join(newWorld(2).end(t, ending, ending).Notes, " "), "leaves out 4 messages sent to another MPI world")
}

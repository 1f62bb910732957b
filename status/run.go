package status

// This file decides a run's state from the news of its processes.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/terminal"
	"github.com/omptel/omptel/text/units"
)

// State is what a run is doing.
type State string

// The states.
const (
	Running State = "running"
	// Stalled is alive, but gets nowhere.
	Stalled State = "stalled"
	// Silent has not ended, and is no longer heard from.
	Silent State = "silent"
	Ended  State = "ended"
	Failed State = "failed"
)

const (
	// A run with steps is stalled once nothing has happened for so long, and for so many usual steps.
	longQuiet  = 10 * time.Second
	quietSteps = 10
	// With no steps to compare it with, a region is taken to be at work for so long.
	longFirstRegion = time.Minute
	// A rank stands out if its share of time in MPI is this much below the typical rank's.
	notableShare = 0.25
	listedShares = 4
)

// Run is the status of one launch. Its JSON is a public interface.
type Run struct {
	ID      string `json:"id"`
	Service string `json:"service"`
	State   State  `json:"state"`
	// Step is the highest that any rank has begun, or 0.
	Step int64 `json:"step"`
	// Pace is the typical rank's: lately while the run goes on, and over all of it once it is over.
	Pace        float64 `json:"steps_per_second"`
	EarlierPace float64 `json:"earlier_steps_per_second"`
	LastHeard   float64 `json:"last_heard_seconds"`
	// Ranks counts those that were heard from. A program without MPI counts as one.
	Ranks int `json:"ranks"`
	// SilentRanks have not ended, and are no longer heard from.
	SilentRanks []int64   `json:"silent_ranks"`
	Start       time.Time `json:"start"`
	Seconds     float64   `json:"seconds"`
	// Lately is where the time has gone, as the mean over the ranks that are alive.
	Lately  []spans.Share  `json:"lately"`
	Hang    *waits.Hang    `json:"hang,omitempty"`
	Failure *waits.Failure `json:"failure,omitempty"`
	// Notes are sentences that explain the state.
	Notes []string `json:"notes"`
}

// Runs returns the status of each run at this time, the one that began last first.
func (b *Board) Runs(now time.Time) []Run {
	// Telling launches apart renames them, so it is done on copies.
	copies, windows := make([]*process, 0, len(b.processes)), map[*saved.Process]saved.Window{}
	for _, known := range b.processes {
		p := *known
		p.Process = new(*known.Process)
		copies, windows[p.Process] = append(copies, &p), p.heard
	}
	saved.SeparateLaunches(windows)
	slices.SortFunc(copies, func(p, q *process) int { return p.Compare(q.Process) })
	byRun := map[string][]*process{}
	for _, p := range copies {
		byRun[p.Run] = append(byRun[p.Run], p)
	}
	runs := make([]Run, 0, len(byRun))
	for _, processes := range byRun {
		runs = append(runs, newRun(withoutEarlierTries(processes, now), now))
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.ID, b.ID)) })
	return runs
}

type seat struct {
	world string
	rank  int64
}

func (p *process) seat() seat { return seat{p.World, p.Rank} }

// withoutEarlierTries leaves out a process that is gone if its rank has since started another, as a
// script does, or a job that is run again under the same id.
func withoutEarlierTries(processes []*process, now time.Time) []*process {
	newest := map[seat]int64{}
	for _, p := range processes {
		newest[p.seat()] = max(newest[p.seat()], p.heard.Start)
	}
	return slices.DeleteFunc(processes, func(p *process) bool {
		return p.Rank != saved.None && !p.isAlive(now) && p.heard.End < newest[p.seat()]
	})
}

func newRun(processes []*process, now time.Time) Run {
	run := Run{ID: processes[0].Run, Service: processes[0].Service, SilentRanks: []int64{}, Lately: []spans.Share{}, Notes: []string{}}
	var heard saved.Window
	var alive, silent []*process
	seats := map[seat]bool{} // true if a process is alive there
	for _, p := range processes {
		heard, run.Step = heard.Join(p.heard), max(run.Step, p.step)
		seats[p.seat()] = seats[p.seat()] || p.isAlive(now)
		if p.isAlive(now) {
			alive = append(alive, p)
		} else if p.end == nil {
			silent = append(silent, p)
		}
	}
	run.Ranks, run.Start, run.Seconds = len(seats), time.Unix(0, heard.Start).UTC(), time.Duration(heard.Length()).Seconds()
	run.LastHeard = max(now.Sub(time.Unix(0, heard.End)), 0).Seconds()
	for _, p := range silent {
		if p.Rank != saved.None {
			run.SilentRanks = append(run.SilentRanks, p.Rank)
		}
	}
	run.Hang, run.Failure = findTrouble(processes)

	switch {
	// A helper's failure is not the run's while the process that started it goes on.
	case slices.ContainsFunc(processes, func(p *process) bool { return p.hasFailed() && !seats[p.seat()] }):
		run.State, run.Pace = Failed, meanPace(run)
		if run.Hang != nil {
			run.Notes = append(run.Notes, run.Hang.Summary...)
		}
		run.Notes = append(run.Notes, run.Failure.Summary...)
	case len(alive) > 0:
		run.describeLife(alive)
		if len(run.SilentRanks) > 0 {
			run.Notes = append(run.Notes, fmt.Sprintf("No heartbeat has come lately from %s.", waits.RankList(run.SilentRanks)))
		}
	case len(silent) > 0:
		run.State, run.EarlierPace = Silent, median(silent, func(p *process) float64 { return p.pace.Earlier })
		run.Notes = append(run.Notes, "It did not say that it ended. Either it was killed together with its sidecar, or it is suspended, or its spans no longer arrive here.")
		if run.Hang != nil {
			run.Notes = append(append(run.Notes, "This is what it said last:"), run.Hang.Summary...)
		}
	default:
		run.State, run.Pace = Ended, meanPace(run)
	}
	return run
}

func meanPace(run Run) float64 {
	if run.Seconds == 0 {
		return 0
	}
	return float64(run.Step) / run.Seconds
}

// findTrouble has the report's own rules find who waits for whom, and who died first.
func findTrouble(processes []*process) (*waits.Hang, *waits.Failure) {
	var clues []saved.Span
	for _, p := range processes {
		for _, span := range append([]*saved.Span{p.standstill(), p.end}, p.clues...) {
			if span != nil {
				clues = append(clues, *span)
				clues[len(clues)-1].Process = p.Process
			}
		}
	}
	identities := make([]*saved.Process, len(processes))
	for i, p := range processes {
		identities[i] = p.Process
	}
	return waits.Trouble(identities, clues)
}

// describeLife tells a run that gets on from one that does not.
func (r *Run) describeLife(alive []*process) {
	r.State, r.Lately = Running, meanShares(alive)
	r.Pace = median(alive, func(p *process) float64 { return p.pace.Now })
	r.EarlierPace = median(alive, func(p *process) float64 { return p.pace.Earlier })
	switch quiet := quietTime(alive); {
	case r.Hang != nil && r.Pace == 0 && r.EarlierPace == 0 && len(r.SilentRanks) == 0 && isAtWork(r.Hang):
		r.Notes = append(append(r.Notes, r.Hang.Summary...), "Nothing shows yet whether that is long for this program.")
	case r.Hang != nil:
		r.Notes = append(r.Notes, r.Hang.Summary...)
		if !stepsGoOn(alive) {
			r.State, r.Pace = Stalled, 0
		}
	case r.EarlierPace > 0 && quiet > longQuiet && quiet.Seconds() > quietSteps/r.EarlierPace:
		r.State, r.Pace = Stalled, 0
		r.Notes = append(r.Notes, fmt.Sprintf("It has been in host code for %s, though a step used to take %s.", length(quiet.Seconds()), units.Seconds(1/r.EarlierPace)))
	default:
		r.Notes = append(r.Notes, whoWaitsLeast(alive)...)
	}
}

// isAtWork says that a region has not been open for very long, and that all else which stands still may wait for it.
func isAtWork(hang *waits.Hang) bool {
	isInRegion := func(s waits.Stuck) bool { return s.Operation != "" && !strings.HasPrefix(s.Operation, "MPI_") }
	isVeryLong := func(s waits.Stuck) bool { return s.Seconds >= longFirstRegion.Seconds() }
	return !hang.Deadlock && slices.ContainsFunc(hang.Ranks, isInRegion) && !slices.ContainsFunc(hang.Ranks, isVeryLong)
}

// quietTime is for how long no process has ended a region, a call or a span.
func quietTime(alive []*process) time.Duration {
	return time.Duration(slices.Min(valuesOf(alive, func(p *process) int64 {
		if p.beat == nil || !p.beat.Has(spans.KeyHeartbeatLastEvent) {
			return 0
		}
		return p.beat.End - p.beat.Int(spans.KeyHeartbeatLastEvent)
	})))
}

// stepsGoOn says that most ranks still take steps, as workers do while their master waits for the end.
// Each rank's last event is set against the start of the wait, since heartbeats differ in age.
func stepsGoOn(alive []*process) bool {
	var waitBegan int64
	for _, p := range alive {
		for _, notice := range append([]*saved.Span{p.standstill()}, p.clues...) {
			if notice != nil && notice.Role == spans.RoleOpen {
				waitBegan = max(waitBegan, notice.Start)
			}
		}
	}
	stepping := 0
	for _, p := range alive {
		if p.pace.Now > 0 && p.standstill() == nil && p.beat.Int(spans.KeyHeartbeatLastEvent) > waitBegan+int64(time.Second) {
			stepping++
		}
	}
	return 2*stepping >= len(alive)
}

func meanShares(alive []*process) []spans.Share {
	sums, tellers := map[string]float64{}, 0.0
	for _, p := range alive {
		for _, share := range p.pace.Shares {
			sums[terminal.Printable(share.Name)] += min(max(share.Share, 0), 1)
		}
		if len(p.pace.Shares) > 0 {
			tellers++
		}
	}
	shares := []spans.Share{}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		shares = append(shares, spans.Share{Name: name, Share: sums[name] / tellers})
	}
	slices.SortStableFunc(shares, func(a, b spans.Share) int { return cmp.Compare(b.Share, a.Share) })
	return shares[:min(len(shares), listedShares)]
}

// whoWaitsLeast names the rank that the others seem to be waiting for, if one stands out.
func whoWaitsLeast(alive []*process) []string {
	ranks := slices.DeleteFunc(slices.Clone(alive), func(p *process) bool { return p.Rank == saved.None || len(p.pace.Shares) == 0 })
	if len(ranks) < 2 {
		return nil
	}
	inMPI := func(p *process) (share float64) {
		for _, s := range p.pace.Shares {
			if strings.HasPrefix(s.Name, "MPI_") {
				share += s.Share
			}
		}
		return share
	}
	slices.SortStableFunc(ranks, func(p, q *process) int { return cmp.Compare(inMPI(p), inMPI(q)) })
	least, typical := ranks[0], inMPI(ranks[len(ranks)/2])
	if typical-inMPI(least) < notableShare {
		return nil
	}
	most := least.pace.Shares[0]
	return []string{fmt.Sprintf("A typical rank spends %s of its time in MPI, but %s only %s. It spends %s in %s.",
		percent(typical), least.Name(false), percent(inMPI(least)), percent(most.Share), terminal.Printable(most.Name))}
}

// median leaves out the processes for which the value is 0, which stands for unknown.
func median(processes []*process, of func(*process) float64) float64 {
	values := slices.DeleteFunc(valuesOf(processes, of), func(value float64) bool { return value <= 0 })
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func valuesOf[T any](processes []*process, of func(*process) T) []T {
	values := make([]T, len(processes))
	for i, p := range processes {
		values[i] = of(p)
	}
	return values
}

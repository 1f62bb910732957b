package report

// This file words the waiting that package waits finds, and names the code that causes it.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
)

const estimatedNote = " These are estimates, from the parts of the run that were kept in full detail."

// waitFindings judges each world alone, since a spawned one runs another program.
func waitFindings(run *Run, stalls *stallFinder) (all []Finding) {
	all = starvedFindings(run)
	for _, world := range run.Worlds {
		stalled := map[rankPlace]Duration{}
		for i := range world.Incidents {
			found := &world.Incidents[i]
			f := incident(found, stalls.places[found.Place], run.Steps)
			all = append(all, f)
			stalled[rankPlace{found.Ranks[0], keyOfCode(stalls.places[found.Place])}] += f.Saving
		}
		if world.Imbalance != nil {
			all = append(all, imbalance(world.Imbalance, func(identity *saved.Process) worker {
				return newWorker(stalls.processes[identity], stalled)
			}))
		}
		for i := range world.LateSenders {
			all = append(all, lateSender(&world.LateSenders[i]))
		}
	}
	return all
}

func rankList(processes []*saved.Process) string {
	var ranks []int64
	for _, p := range processes {
		ranks = append(ranks, p.Rank)
	}
	return waits.RankList(ranks)
}

// whereOthersWait is a sentence on a send that is late only because a rank is slow, or nothing.
func whereOthersWait(late *waits.LateSender) string {
	if late == nil {
		return ""
	}
	return fmt.Sprintf(" The other ranks wait in %s%s, because the %s%s begins late.", late.ReceiveOperation, waits.At(late.ReceiveSite), late.Operation, waits.At(late.Site))
}

func identities(processes []*process) []*saved.Process {
	all := make([]*saved.Process, len(processes))
	for i, p := range processes {
		all[i] = p.Process
	}
	return all
}

func firstDeadFirst(failure *waits.Failure, processes []*process) []*process {
	at := slices.IndexFunc(processes, func(p *process) bool { return failure != nil && p.Process == failure.Process })
	if at < 0 {
		return processes
	}
	return slices.Concat(processes[at:at+1], processes[:at], processes[at+1:])
}

func nanoseconds(n int64) string { return units.Seconds(Duration(n).Seconds()) }

func lateSender(late *waits.LateSender) Finding {
	f := Finding{
		Kind: LateSender, Site: late.Site, Rank: &late.Sender.Rank, Count: late.Count, Time: Duration(late.Time), Saving: Duration(late.Saving),
		Processes: late.Receivers, Estimated: late.Estimated,
		Advice: "Send earlier, before the work that the message does not depend on, or give the receiver other work to do between an `MPI_Irecv` and its wait.",
	}
	f.Evidence = fmt.Sprintf("%s waited for this %s to begin. The rank that waited longest is %s, which mostly waited for %s. It spent %s of its %s waiting in %s%s.",
		units.Plural(late.Count, "receive", "receives"), late.Operation, saved.RankName(late.Receiver.Rank, late.Receiver.World),
		saved.RankName(late.Sender.Rank, late.Sender.World), nanoseconds(late.Longest), nanoseconds(late.Running),
		late.ReceiveOperation, waits.At(late.ReceiveSite))
	if late.Estimated {
		f.Evidence += estimatedNote
	}
	return f
}

func imbalance(found *waits.Imbalance, workerOf func(*saved.Process) worker) Finding {
	f := Finding{
		Kind: Imbalance, Count: found.Calls, Time: Duration(found.Lost), Saving: Duration(found.Saving),
		Processes: int64(len(found.Ranks)), Estimated: found.Estimated,
	}
	var cause code
	if found.Changes {
		cause = mostVariedCode(found, workerOf)
		f.Evidence = fmt.Sprintf("The slowest rank changes from step to step. On average a rank spends %s of its %s waiting for the slowest.",
			nanoseconds(found.Saving), nanoseconds(found.Running))
		if cause.where != "" {
			f.Evidence += " The time varies most " + cause.where + "."
		}
		f.Advice = "Divide each step's work evenly among the ranks. Or use fewer collectives, or nonblocking ones, so that ranks need not wait for a slow rank."
	} else {
		f.Rank = &found.Slow.Rank
		slow, typical := workerOf(found.Slow), workerOf(found.Typical)
		cause = slowestCode(slow, typical)
		f.Whom, f.Evidence, f.Advice = wordSlowRank(found)
		if 10*cause.time < Duration(found.Excess) { // It is too small to be the cause.
			cause = code{}
		} else if cause.time > 0 {
			f.Evidence += fmt.Sprintf(" Rank %d takes %s longer %s%s.", found.Slow.Rank, nanoseconds(int64(cause.time)), cause.where,
				slowestSpan(slow, typical, Duration(found.Excess)))
		}
	}
	if f.Site = cause.site; cause.part.Kind == Gap {
		f.After, f.Before = cause.part.After, cause.part.Before
	}
	f.Evidence += whereOthersWait(found.Follows)
	if found.Estimated {
		f.Evidence += estimatedNote
	}
	return f
}

func wordSlowRank(found *waits.Imbalance) (whom, evidence, advice string) {
	slow := saved.RankName(found.Slow.Rank, found.Slow.World)
	if 2*len(found.Waiting) >= len(found.Ranks) {
		return "on " + slow, fmt.Sprintf("A typical rank spends %s of its %s waiting for %s.", nanoseconds(found.Excess), nanoseconds(found.Running), slow),
			fmt.Sprintf("Give rank %d less of the work, or check whether its device or its node is slower than the others.", found.Slow.Rank)
	}
	waiting := rankList(found.Waiting)
	return "that leaves " + waiting + " waiting",
		fmt.Sprintf("There is too little work for %s: %s out of %s is spent waiting for the other ranks. The slowest of those is %s.",
			waiting, nanoseconds(found.Excess), nanoseconds(found.Running), slow), fmt.Sprintf("Give %s more of the work.", waiting)
}

// code is a region or some host code, with one rank's time in it.
type code struct {
	site           saved.Site // for host code, what ran before it
	where          string
	part           HostPart
	count          int64
	time, shortest Duration
}

type codeKey struct {
	region saved.Site
	host   Key
}

func keyOfCode(place HostPart) codeKey {
	if place.Kind == Gap || place.Kind == Parallel {
		return codeKey{host: place.Key()}
	}
	return codeKey{region: place.Site}
}

type rankPlace struct {
	*saved.Process
	codeKey
}

// worker is a rank and its work, without the time that it lost in incidents.
type worker struct {
	*process
	steady map[codeKey]*code
}

func newWorker(p *process, stalled map[rankPlace]Duration) worker {
	w := worker{p, p.work()}
	for key, c := range w.steady {
		c.time -= stalled[rankPlace{p.Process, key}]
	}
	return w
}

// work returns what the process did between MPI_Init and MPI_Finalize, outside MPI.
func (p *process) work() map[codeKey]*code {
	all := map[codeKey]*code{}
	for at, cost := range p.lineCosts() {
		if at.mpiCall == "" {
			all[codeKey{region: at.site}] = &code{site: at.site, time: cost.Time}
		}
	}
	for a, t := range p.tallies {
		if c := all[codeKey{region: a.site}]; a.kind == event.Target && c != nil {
			c.count, c.shortest = c.count+t.Count, cmp.Or(c.shortest, t.shortest)
		}
	}
	for _, part := range p.hostParts() {
		c := &code{site: part.Site, part: part, count: part.Count, time: part.Time, shortest: part.Shortest}
		switch {
		case part.Kind == Parallel:
			all[codeKey{host: part.Key()}] = c
		case part.Kind == Gap && !isStartUp(part.Before.Construct) && part.After.Construct != "MPI_Finalize":
			c.site, all[codeKey{host: part.Key()}] = part.After.Site, c
		}
	}
	return all
}

func (c code) worded() code {
	switch c.part.Kind {
	case "":
		c.where = "in the offload" + waits.At(c.site)
	case Gap:
		c.where = "in host code " + c.part.Describe()
	default:
		c.where = c.part.Describe()
	}
	return c
}

// slowestCode returns the code in which one rank spent the most time beyond what another did, with that time.
func slowestCode(slow, typical worker) (slowest code) {
	for key, c := range slow.steady {
		if other := typical.steady[key]; other != nil {
			c.time -= other.time
		}
		if cmp.Or(cmp.Compare(c.time, slowest.time), slowest.site.Compare(c.site)) > 0 {
			slowest = *c
		}
	}
	return slowest.worded()
}

// slowestSpan names the application span, if any, in which the slow rank loses most of the excess.
func slowestSpan(slow, typical worker, excess Duration) (words string) {
	most := excess / 2
	for _, name := range slices.Sorted(maps.Keys(slow.application)) {
		if extra := slow.application[name].Time - typical.application[name].Time; extra > most && name != spans.OtherNames {
			words, most = fmt.Sprintf(", inside %q", name), extra
		}
	}
	return words
}

// mostVariedCode returns the code with the most time beyond its shortest run's, or nothing if that
// cannot be the cause. The slowest rank's extra work is at least the wall time that is lost.
func mostVariedCode(found *waits.Imbalance, workerOf func(*saved.Process) worker) (varied code) {
	sums := map[codeKey]*code{}
	for _, identity := range found.Ranks {
		for key, c := range workerOf(identity).steady {
			if sum := sums[key]; sum == nil {
				sums[key] = c
			} else if sum.count, sum.time = sum.count+c.count, sum.time+c.time; c.shortest > 0 {
				sum.shortest = min(cmp.Or(sum.shortest, c.shortest), c.shortest)
			}
		}
	}
	for _, c := range sums {
		c.time -= Duration(c.count) * c.shortest
		polls := c.part.Kind == Gap && c.part.After == c.part.Before && isPoll(c.part.After.Construct)
		if c.count > 0 && !polls && cmp.Or(cmp.Compare(c.time, varied.time), varied.site.Compare(c.site)) > 0 {
			varied = *c
		}
	}
	if varied.time < Duration(found.Saving)/2 {
		return code{}
	}
	return varied.worded()
}

func isPoll(call string) bool {
	return strings.HasPrefix(call, "MPI_Test") || call == "MPI_Iprobe" || call == "MPI_Improbe"
}

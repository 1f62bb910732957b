package waits

// This file finds a program that waits for cores, and what can be seen of the reason.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/cpulist"
)

// Every program waits a little for cores, and a rank that spins in MPI waits at no cost. So the wait
// is a finding by itself only from a quarter of the run on, and never if it is brief. Where the run
// shows no reason of its own it must be longer still, since any machine has short bursts of other work.
const (
	starvedShare      = 0.25
	leastStarved      = int64(250 * time.Millisecond)
	leastStarvedByAny = int64(time.Second)
)

// cores is what a process's sidecar saw of its cores. The times are those of its main thread.
type cores struct {
	wait, use                 int64
	threads, limit, throttled int64
	allowed, online, launcher string
}

func coresOf(span *saved.Span) cores {
	use := int64(saved.None)
	if span.Has(spans.KeyCoreUse) {
		use = span.Int(spans.KeyCoreUse)
	}
	return cores{
		wait: span.Int(spans.KeyCoreWait), use: use,
		threads: span.Int(spans.KeyBusyThreads), limit: span.Int(spans.KeyCoreLimit), throttled: span.Int(spans.KeyThrottled),
		allowed: span.Text(spans.KeyAllowedCores), online: span.Text(spans.KeyOnlineCores), launcher: span.Text(spans.KeyLauncher),
	}
}

// Starved is a program whose threads waited for a core. Times are nanoseconds.
type Starved struct {
	// Worst waited longest: for Wait, of Running. Time is the sum over all Processes.
	Worst                          *saved.Process
	Wait, Running, Time, Processes int64
	Saving                         int64
	// Explains says that it stands in place of an imbalance, an incident or a late send.
	Explains bool

	// The rest is about Worst's node, and is empty in older files. Sharing counts the processes that
	// may run on Worst's cores, itself included. They have Threads busy threads, of which OwnThreads are Worst's.
	Sharing, Threads, OwnThreads int64
	// Allowed is the cores that these processes may use, and Online counts all of the node's.
	Allowed cpulist.Set
	Online  int64
	// Limit is a cgroup's, in thousandths of a core. It is 0 unless it stopped Worst for much of its wait.
	Limit, Throttled int64
	Launcher         string
}

// Crowded says that the run has more busy threads on those cores than there are cores.
func (s *Starved) Crowded() bool { return s.Allowed.Count() > 0 && s.Threads > s.Allowed.Count() }

func (s *Starved) isLong() bool {
	return s.Saving >= leastStarvedByAny || s.Saving >= leastStarved && (s.Explains || s.Crowded() || s.Limit > 0)
}

// measureStarving describes the wait for cores, whether or not that is a finding.
func (j *judge) measureStarving(world []*process, ranks []*rank) *Starved {
	if len(ranks) == 0 { // Without a launcher, each process is all work.
		for _, p := range world {
			ranks = append(ranks, &rank{process: p, running: p.window.Length(), work: p.window.Length()})
		}
	}
	worst := slices.MaxFunc(ranks, func(a, b *rank) int { return cmp.Compare(a.cores.wait, b.cores.wait) })
	s := &Starved{Worst: worst.Process, Wait: min(worst.cores.wait, worst.running), Running: worst.running}
	var running, needed int64
	for _, r := range ranks {
		if r.cores.wait > 0 {
			s.Time, s.Processes = s.Time+r.cores.wait, s.Processes+1
		}
		running, needed = max(running, r.running), max(needed, r.work-r.cores.wait)
	}
	// Even with cores enough, the run takes as long as the longest work.
	s.Saving = min(s.Wait, running-needed)
	s.lookAtNode(worst, ranks)
	j.CoreWait, j.lackCores = s.Saving, s.Saving > 0 && float64(s.Saving) >= starvedShare*float64(running)
	return s
}

func (s *Starved) lookAtNode(worst *rank, ranks []*rank) {
	own := cpulist.Parse(worst.cores.allowed)
	s.OwnThreads, s.Online, s.Launcher = worst.cores.threads, new(cpulist.Parse(worst.cores.online)).Count(), worst.cores.launcher
	for _, r := range ranks {
		if r.Host != worst.Host || r.window.End < worst.window.Start || r.window.Start > worst.window.End {
			continue
		}
		if allowed := cpulist.Parse(r.cores.allowed); allowed.Overlaps(&own) {
			s.Sharing, s.Threads = s.Sharing+1, s.Threads+r.cores.threads
			s.Allowed.Add(&allowed)
		}
	}
	if worst.cores.throttled > 0 && 4*worst.cores.throttled >= s.Wait {
		s.Limit, s.Throttled = worst.cores.limit, worst.cores.throttled
	}
}

// coreDelay is how much of a rank's work may be its wait for a core. Most MPI libraries spin while
// they wait. Such a rank wanted a core for all of its time in MPI, and only the rest can have slowed its work.
func (r *rank) coreDelay() int64 {
	wanted, inMPI := r.cores.wait+r.cores.use, r.running-r.work
	if spins := r.cores.use != saved.None && 2*wanted >= inMPI; spins {
		return max(0, min(r.cores.wait, wanted-inMPI))
	}
	return r.cores.wait
}

// anyCoreDelay is coreDelay for a wait that may be for any rank. Ranks that lack cores take turns,
// also inside MPI, so all their waits add up.
func (j *judge) anyCoreDelay() (delay int64) {
	for _, r := range j.ranks {
		if j.lackCores {
			delay += r.cores.wait
		} else {
			delay = max(delay, r.coreDelay())
		}
	}
	return delay
}

// judgeStarving comes last, when it is known what the wait for cores explains. It may return a note.
func (j *judge) judgeStarving(s *Starved) (remark string) {
	s.Explains, s.Saving = j.excused > 0, max(s.Saving, min(j.excused, s.Wait))
	if (j.lackCores || s.Explains) && s.isLong() {
		j.Starved = s
	} else if s.Explains {
		return fmt.Sprintf("%s waited %s for a core. That can explain why the ranks waited for one another, so their waiting is not a finding.",
			capitalized(s.Worst.Name(true)), duration(s.Wait))
	}
	return ""
}

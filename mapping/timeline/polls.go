package timeline

// The library reports polls that found nothing afterwards, and only in sum.

import (
	"time"

	"github.com/omptel/omptel/event"
)

// A loop waits if it polls at least this often, and until a poll finds something. Otherwise it
// works, and only looks up now and then.
const pollPeriod = int64(5 * time.Millisecond)

// Run is a run of polls so far.
type Run struct {
	Activity
	Start, End, Count int64
	// Added is the time inside the polls since the run's last report.
	Added int64
	// First and Last mark the run's first and last report.
	First, Last bool
}

// polls is a thread's runs since its last call.
type polls struct {
	// from and to bound the finished runs whose polls were frequent.
	from, to int64
	// inside is the time in all the polls, and latest is the end of the last one.
	inside, latest int64
	// host is the timeline's host time before the first.
	host   int64
	inTeam bool
}

// goOn allows for the time between two reports.
func (p *polls) goOn(now int64) bool { return p.latest != 0 && now-p.latest < 4*pollPeriod }

// unplacedPolls is time inside polls that is yet to be taken out of the next stretches.
type unplacedPolls struct {
	point *event.Point
	time  int64
}

// Poll takes each report of a run.
func (l *Timeline) Poll(ring int, run Run) {
	t := l.thread(ring)
	if s := t.innermost(); s != nil {
		t.advance(run.End)
		s.own -= min(s.own, run.Added)
	}
	point := l.point(&run.Activity)
	if run.First && !t.listens {
		l.reachPoll(point, run.Start, 1)
	}
	p := &t.polls
	if p.latest == 0 {
		p.host = l.host
	}
	p.inside, p.latest, p.inTeam = p.inside+run.Added, max(p.latest, run.End), run.InTeam
	if run.Last && run.Count > 1 && run.End-run.Start <= run.Count*pollPeriod {
		if p.to == 0 || run.Start < p.from {
			p.from = run.Start
		}
		p.to = max(p.to, run.End)
	}
	if t.listens {
		return
	}
	l.unplaced = unplacedPolls{point, l.unplaced.time + run.Added}
	if run.Last { // all the time between a run's polls counts as one gap
		l.reachPoll(point, run.End, 1)
	} else {
		l.reachPoll(point, run.End, 0)
	}
}

func (l *Timeline) reachPoll(point *event.Point, now, gaps int64) {
	if now >= l.frontier {
		l.advance(now, ending{before: point, times: gaps})
		l.last, l.inSum = point, true
	}
}

// EndPolls follows the Enter of each MPI call. Found says that the call is a poll that found
// something. It returns how long the thread had polled for the call, and how much of that lay
// between the polls.
func (l *Timeline) EndPolls(ring int, start int64, found bool) (polled, between int64) {
	t := l.thread(ring)
	p := t.polls
	t.polls = polls{}
	if found && p.to != 0 {
		between = max(0, min(start, p.to+2*pollPeriod)-p.from-p.inside)
	}
	if between > 0 && !t.listens { // of the process's time, only what no thread has had can be added
		l.waited += min(between, l.host-max(p.host, l.claimed))
		l.claimed = l.host
	}
	return p.inside + between, between
}

package report

// This file tells a loop that waits by polling from one that works between its polls.

import (
	"cmp"
	"slices"
)

// Polls is the calls that found nothing. A count of MPI calls takes each run of them as one.
type Polls struct {
	Polls    int64 `json:"polls,omitempty"`
	PollRuns int64 `json:"poll_runs,omitempty"`
}

func (p Polls) plus(other Polls) Polls {
	return Polls{p.Polls + other.Polls, p.PollRuns + other.PollRuns}
}

// Uncounted is what a count lacks of the true number of calls.
func (p Polls) Uncounted() int64 { return p.Polls - p.PollRuns }

// Calls is the sum of some MPI calls.
type Calls struct {
	Total
	Polls
}

// pollWait is the part of one gap's time that was waiting.
type pollWait struct{ waited, whole Duration }

// findPolling returns the time between polls that the sidecar counted as waiting, and notes the
// gaps that have it: first those of loops that found something, and of these the tightest.
func (p *process) findPolling() (sum Duration) {
	if p.measured == nil {
		return 0
	}
	left, lines := p.inMPI, map[lineKey]Calls{}
	for a, t := range p.tallies {
		if a.mpi && !StartsOrEndsMPI(a.operation) {
			left -= t.Time
			lines[a.line()] = Calls{lines[a.line()].Total.plus(t.Total), lines[a.line()].Polls.plus(p.polls[a])}
		}
	}
	type loop struct {
		part
		fruitless, period Duration
	}
	var loops []loop
	for _, gap := range p.measured.host {
		if gap.after == nil || gap.before == nil {
			continue
		}
		from, to := lines[lineKey{gap.after.Site, gap.after.Construct}], lines[lineKey{gap.before.Site, gap.before.Construct}]
		if from.PollRuns > 0 && (to.PollRuns > 0 || isPoll(gap.before.Construct)) {
			one := loop{part: gap, period: gap.time / Duration(from.Polls.Polls)}
			if from.Count == from.PollRuns && to.Count == to.PollRuns {
				one.fruitless = 1
			}
			loops = append(loops, one)
		}
	}
	slices.SortStableFunc(loops, func(a, b loop) int {
		return cmp.Or(cmp.Compare(a.fruitless, b.fruitless), cmp.Compare(a.period, b.period))
	})
	p.polling = map[Key]pollWait{}
	for _, one := range loops {
		if waited := min(left-sum, one.time); waited > 0 {
			p.polling[one.Key], sum = pollWait{waited, one.time}, sum+waited
		}
	}
	return sum
}

// asPolling gives some of a gap's time to the poll that began it.
func (p part) asPolling(time Duration) HostPart {
	return HostPart{Kind: Polling, Site: p.after.Site, At: p.after, Count: p.count, Time: time}
}

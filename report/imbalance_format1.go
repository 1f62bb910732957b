package report

// This file keeps the rule by which the first release judged ranks, for the files that it wrote.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
)

// The typical rank must wait this much longer than the slow one, and this share of its run.
const (
	longWait  = Duration(50 * time.Millisecond)
	waitShare = 0.2
)

// waiter is a rank and its time in MPI. Start-up is left out: it is the launcher's, not the program's.
type waiter struct {
	*process
	waiting Total
	calling saved.Window
	running Duration
}

// releasedImbalance looks for a rank that holds the others up. Ranks that meet in MPI all take equally long,
// so the slow one is the one that waits least. Comparing it with the median leaves alone a program
// in which one rank only hands out work.
func releasedImbalance(processes []*process) []Finding {
	ranks := waiters(processes)
	if len(ranks) < 2 {
		return nil
	}
	slow, others := ranks[0], ranks[1:]
	typical := others[(len(others)-1)/2]
	// A rank whose trace stops early, as after a crash, has had less time to wait in.
	missing := max(0, Duration(typical.calling.End-slow.calling.End))
	excess := typical.waiting.Time - slow.waiting.Time - missing
	if excess < longWait || excess.Seconds() < waitShare*typical.running.Seconds() {
		return nil
	}

	f := Finding{Kind: Imbalance, Rank: &slow.Rank, Whom: "on " + saved.RankName(slow.Rank, slow.World), Processes: int64(len(ranks))}
	for _, other := range others {
		f.Count += other.waiting.Count
		f.Time += other.waiting.Time - slow.waiting.Time
	}
	f.Saving = f.Time / Duration(len(ranks))
	f.Evidence = fmt.Sprintf("A typical rank spends %s of its %s waiting in MPI for %s",
		units.Seconds(excess.Seconds()), units.Seconds(typical.running.Seconds()), saved.RankName(slow.Rank, slow.World))
	f.Advice = fmt.Sprintf("Give rank %d less of the work, or check whether its device or its node is slower than the others.", slow.Rank)

	slowCosts, typicalCosts := slow.lineCosts(), typical.lineCosts()
	if at, extra := widestGap(slowCosts, typicalCosts); at.mpiCall == "" && extra >= excess/2 {
		f.Site = at.site
		f.Evidence += fmt.Sprintf(", which takes %s longer on this line.", units.Seconds(extra.Seconds()))
	} else {
		at, _ = widestGap(typicalCosts, slowCosts)
		f.Site = at.site
		f.Evidence += fmt.Sprintf(", most of all in %s; %s.", cmp.Or(at.mpiCall, "MPI"), hostCause(slow, typical, excess))
	}
	return []Finding{f}
}

// hostCause names the application span, if any, in which the slow rank loses most of the excess.
func hostCause(slow, typical waiter, excess Duration) string {
	cause, most := "no offload region explains it", excess/2
	for _, name := range slices.Sorted(maps.Keys(slow.application)) {
		if extra := slow.application[name].Time - typical.application[name].Time; extra > most && name != spans.OtherNames {
			cause, most = fmt.Sprintf("rank %d takes %s longer in %q", slow.Rank, units.Seconds(extra.Seconds()), name), extra
		}
	}
	return cause
}

// waiters returns the ranks that called MPI, the least waiting first. One whose spans are known to be
// missing would only seem to wait less.
func waiters(processes []*process) []waiter {
	var ranks []waiter
	for _, p := range processes {
		w := waiter{process: p, running: Duration(p.window.Length())}
		for a, t := range p.tallies {
			switch {
			case !a.mpi:
			case isStartUp(a.operation):
				w.running -= t.Time
			default:
				w.waiting, w.calling = w.waiting.plus(t.Total), w.calling.Join(t.window)
			}
		}
		if p.Rank != saved.None && w.waiting.Count > 0 && p.spans >= p.coverage.sentSpans {
			ranks = append(ranks, w)
		}
	}
	slices.SortStableFunc(ranks, func(a, b waiter) int { return cmp.Compare(a.waiting.Time, b.waiting.Time) })
	return ranks
}

func isStartUp(mpiCall string) bool { return strings.HasPrefix(mpiCall, "MPI_Init") }

// widestGap returns the line on which one rank spent the most time beyond what another did.
func widestGap(one, another map[lineKey]*Cost) (widest lineKey, gap Duration) {
	for at, cost := range one {
		extra := cost.Time
		if other := another[at]; other != nil {
			extra -= other.Time
		}
		if !isStartUp(at.mpiCall) && (extra > gap || extra == gap && at.site.Compare(widest.site) < 0) {
			widest, gap = at, extra
		}
	}
	return widest, gap
}

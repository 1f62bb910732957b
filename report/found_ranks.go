package report

// This file keeps one process's advice from being given for others. An edit changes a line for every rank.

import (
	"fmt"
	"strings"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/text/units"
)

// clause is a variable at a site.
type clause struct {
	site     saved.Site
	variable string
}

// usersOfLines lists the processes that ran each clause with a finding.
func usersOfLines(processes []*process, sums map[findingKey]*foundSum) map[clause][]*process {
	users := map[clause][]*process{}
	for key := range sums {
		users[clause{key.site, key.variable}] = nil
	}
	for _, p := range processes {
		for a := range p.tallies {
			c := clause{a.site, a.variable}
			if list, wanted := users[c]; wanted && movesData(a.kind) && (len(list) == 0 || list[len(list)-1] != p) {
				users[c] = append(list, p)
			}
		}
	}
	return users
}

// restsOnThisRun is false for advice that is safe whatever the copies hold.
func (s *foundSum) restsOnThisRun(kind string) bool {
	return kind != Leak && kind != SmallTransfers && s.costliest.advice != "" && (kind != RepeatedMapping || s.hashed)
}

// adviceForAll is the costliest process's, with a warning if another that ran the line would give
// other advice or none. Advice that only adds cautions to another's agrees with it.
func (s *foundSum) adviceForAll(users []*process) string {
	advice := s.costliest.advice
	var agreeing, differing, needing []*process
	for _, p := range users {
		switch one := s.byProcess[p]; {
		case one == nil:
			needing = append(needing, p)
		case strings.HasPrefix(one.advice, advice) || strings.HasPrefix(advice, one.advice):
			agreeing, advice = append(agreeing, p), max(advice, one.advice)
		default:
			differing = append(differing, p)
		}
	}
	switch {
	case len(needing) > 0 && len(agreeing) > 0:
		return fmt.Sprintf("Make this change only for %s: it was not found safe for %s. %s", nameAll(agreeing), nameAll(append(needing, differing...)), advice)
	case len(differing) > 0 && len(agreeing) > 0:
		return fmt.Sprintf("This is for %s. It differs for %s, so work it out for each, or report on each one's file. %s", nameAll(agreeing), nameAll(differing), advice)
	}
	return advice
}

func nameAll(processes []*process) string {
	var ranks []int64
	for _, p := range processes {
		if p.Rank == saved.None {
			return units.Plural(int64(len(processes)), "process", "processes")
		}
		ranks = append(ranks, p.Rank)
	}
	return waits.RankList(ranks)
}

// changedInAny has the costliest process's share, and offsets that enclose every process's changes.
func (s *foundSum) changedInAny() *Changed {
	if s.costliest.changed == nil {
		return nil
	}
	all := *s.costliest.changed
	for _, one := range s.byProcess {
		if one.changed != nil {
			all.Start, all.End = min(all.Start, one.changed.Start), max(all.End, one.changed.End)
		}
	}
	return &all
}

package report

// This file keeps one process's advice from being given for others. An edit changes a line for every rank.

import (
	"fmt"
	"path"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
)

// The kinds of findings that only this file tells apart.
const (
	repeatedAllocation = "repeated_allocation"
	unusedAllocation   = "unused_allocation"
	oversizedTransfer  = "oversized_transfer"
)

// clause is a variable at a site.
type clause struct {
	site     saved.Site
	variable string
}

// clauseAt leaves out the folder, since activities have their files' full names and findings may not.
func clauseAt(site saved.Site, variable string) clause {
	site.File = path.Base(site.File)
	return clause{site, variable}
}

// lineUse is what one process did at one clause.
type lineUse struct {
	*process
	allocations, sends, fetches int64
}

// usersOfLines lists the processes that ran each clause with a finding.
func usersOfLines(processes []*process, sums map[findingKey]*foundSum) map[clause][]lineUse {
	users := map[clause][]lineUse{}
	for key := range sums {
		users[clauseAt(key.site, key.variable)] = nil
	}
	for _, p := range processes {
		for a, t := range p.tallies {
			c := clauseAt(a.site, a.variable)
			list, wanted := users[c]
			if !wanted {
				continue
			}
			if len(list) == 0 || list[len(list)-1].process != p {
				list = append(list, lineUse{process: p})
				users[c] = list
			}
			switch use := &list[len(list)-1]; a.kind {
			case event.Alloc:
				use.allocations += t.Count
			case event.ToDevice, event.BetweenDevices:
				use.sends += t.Count
			case event.FromDevice:
				use.fetches += t.Count
			default:
			}
		}
	}
	return users
}

// speaksAgainst is for a process without the finding. It is no evidence if it never did what the
// advice would change, as when a rank has no neighbour on one side.
func (use *lineUse) speaksAgainst(key findingKey) bool {
	copies := max(use.sends, use.fetches)
	switch key.kind {
	case RepeatedMapping:
		return use.allocations > 1
	case unusedAllocation:
		return use.allocations > 0
	case oversizedTransfer:
		// Copies that were not needed at all, but for a first one, lose nothing by being smaller.
		for _, key.kind = range spans.WasteKinds {
			if other := use.found[key]; other != nil && other.Count >= max(1, copies-1) {
				return false
			}
		}
	}
	return copies > 0
}

// restsOnThisRun is false for advice that is safe whatever the copies hold.
func (s *foundSum) restsOnThisRun(kind string) bool {
	switch kind {
	case Leak, SmallTransfers, repeatedAllocation:
		return false
	case RepeatedMapping:
		return s.hashed && s.costliest.advice != ""
	case oversizedTransfer: // the advice for copies that stage messages fits each rank's messages
		return s.costliest.changed != nil
	}
	return s.costliest.advice != ""
}

// adviceForAll is the costliest process's, with a warning if another that ran the line would give
// other advice or none. Advice that only adds cautions to another's agrees with it.
func (s *foundSum) adviceForAll(key findingKey, users []lineUse) string {
	advice := s.costliest.advice
	var agreeing, differing, needing []*process
	for _, use := range users {
		p := use.process
		switch one := s.byProcess[p]; {
		case one == nil && use.speaksAgainst(key):
			needing = append(needing, p)
		case one == nil:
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
		return fmt.Sprintf("This advice is for %s. It differs for %s, whose own trace files give their advice. %s", nameAll(agreeing), nameAll(differing), advice)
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

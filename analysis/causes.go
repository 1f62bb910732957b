package analysis

import (
	"fmt"
	"iter"
	"slices"

	"github.com/omptel/omptel/event"
)

// precedence says which kind is heard first on an item. The wider advice comes first.
var precedence = map[string]int{
	RepeatedMapping: -5, SmallTransfers: -4, UnusedAllocation: -3, RepeatedAllocation: -2,
	DuplicateTransfer: -2, RoundTrip: -2, OversizedTransfer: -2, UnusedTransfer: -1,
}

// onePerCause drops each finding that an earlier one's advice mends, counts or would make unsafe.
// So all advice can be followed at once, and savings add up.
func onePerCause(all []Finding) (kept []Finding) {
	slices.SortStableFunc(all, func(a, b Finding) int { return precedence[a.Kind] - precedence[b.Kind] })
	// These hold items, the origins whose map clauses are taken care of, and those whose updates are too.
	heard, mapped, whole := map[*event.Item]bool{}, map[*event.Item]bool{}, map[*event.Item]bool{}
	needed := map[*event.Item]bool{}
	for _, f := range all {
		if precedence[f.Kind] == 0 {
			kept = append(kept, f)
			continue
		}
		if heard[f.Item] || f.Origin != nil && (whole[f.Origin] || mapped[f.Origin] && !f.update) || f.Kind == UnusedTransfer && needed[f.Item] {
			continue
		}
		if slices.ContainsFunc(f.covers, func(origin *event.Item) bool { return whole[origin] }) {
			continue
		}
		heard[f.Item], kept = true, append(kept, f)
		switch f.Kind {
		case SmallTransfers, UnusedAllocation:
			whole[f.Origin] = true
		case RepeatedMapping, RepeatedAllocation:
			mapped[f.Origin] = true
		}
		for _, origin := range f.covers {
			mapped[origin] = true
		}
		for _, item := range f.reliesOn {
			needed[item] = true
		}
	}
	return kept
}

// clause is a variable in the source. It has several items if its line is compiled more than once.
type clause struct {
	file, variable string
	line           int
}

func clauseOf(item *event.Item) (c clause, known bool) {
	if item.Site == nil || item.Site.Line == 0 {
		return c, false
	}
	return clause{item.Site.File, item.Variable, item.Site.Line}, true
}

// restrictToTwins says so where advice holds for only some of the items that an edit would change.
func restrictToTwins(all []Finding, items iter.Seq[*event.Item]) {
	type edit struct {
		clause
		advice string
	}
	twins, agreeing := map[clause]int{}, map[edit]int{}
	for _, f := range all {
		if c, known := clauseOf(f.Item); known && !f.general {
			twins[c] = 0
			agreeing[edit{c, f.Advice}]++
		}
	}
	for item := range items {
		c, _ := clauseOf(item)
		if _, wanted := twins[c]; wanted {
			twins[c]++
		}
	}
	for i := range all {
		f := &all[i]
		if c, _ := clauseOf(f.Item); !f.general && agreeing[edit{c, f.Advice}] < twins[c] {
			f.Advice = fmt.Sprintf("This line is compiled %d times, as by a template or a macro, and the advice holds only for this use. "+
				"First give this use a directive of its own. %s", twins[c], f.Advice)
		}
	}
}

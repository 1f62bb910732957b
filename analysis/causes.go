package analysis

import (
	"slices"

	"github.com/omptel/omptel/event"
)

// precedence says which kind is heard first on an item. The wider advice comes first.
var precedence = map[string]int{
	RepeatedMapping: -5, SmallTransfers: -4, UnusedAllocation: -3, DuplicateTransfer: -2, RoundTrip: -2, OversizedTransfer: -2, UnusedTransfer: -1,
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
		heard[f.Item], kept = true, append(kept, f)
		switch {
		case f.Kind == SmallTransfers || f.Kind == UnusedAllocation:
			whole[f.Origin] = true
		case f.Kind == RepeatedMapping || f.wholeBuffer:
			mapped[f.Origin] = true
		}
		for _, item := range f.reliesOn {
			needed[item] = true
		}
	}
	return kept
}

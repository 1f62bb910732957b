package view

import (
	"maps"
	"slices"

	"github.com/omptel/omptel/text/units"
)

// smallWaste follows "No findings." where the totals still count some waste.
func (v runView) smallWaste() string {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(v.Waste)) {
		if total := v.Waste[kind]; total.Count > 0 {
			kinds = append(kinds, units.Plural(total.Count, kindName(kind), kindName(kind)+"s")+" ("+units.Bytes(total.Bytes)+")")
		}
	}
	if len(kinds) == 0 {
		return ""
	}
	return " There is some waste, but it is too small or too irregular for advice: " + listed(kinds, len(kinds)) + "."
}

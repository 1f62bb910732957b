package compare

import (
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
)

// CallArrow stands between a caller and the function that it calls.
const CallArrow = " → "

// compareCallers goes by the functions on a path, since edits move the lines.
func (c *comparer) compareCallers() {
	c.Callers = []Named{}
	if !c.before.HasCallers() || !c.after.HasCallers() {
		return
	}
	amounts := map[string]*Pair[amount]{}
	for n := range c.before.AllCalls {
		entry(amounts, pathName(n)).Before.add(c.Runs.Before.mean(n.Own.Time, n.Own.Count, n.Own.Bytes))
	}
	for n := range c.after.AllCalls {
		entry(amounts, pathName(n)).After.add(c.Runs.After.mean(n.Own.Time, n.Own.Count, n.Own.Bytes))
	}
	differences := map[string]*Difference{}
	for name, a := range amounts {
		differences[name] = new(difference(a.Before, a.After, c.growth(a.Before, a.After)))
	}
	c.Callers = byName(differences)
}

func pathName(n *report.CallNode) string {
	var names []string
	for ; n != nil; n = n.Parent {
		names = append(names, n.Name())
	}
	slices.Reverse(names)
	return strings.Join(slices.Compact(names), CallArrow)
}

package view

// This file shows the call tree, as a table and as a flame graph.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

// flameNodes keeps the page small.
const flameNodes = 5000

// costliestCalls gives at most so many nodes in the tree's order. A node never costs more than its
// parent, which is so among them too.
func (v runView) costliestCalls(limit int) (nodes []*report.CallNode, omitted int) {
	all := slices.Collect(v.AllCalls)
	if limit <= 0 || len(all) <= limit {
		return all, 0
	}
	byTime := slices.Clone(all)
	slices.SortStableFunc(byTime, func(a, b *report.CallNode) int { return cmp.Compare(b.Time, a.Time) })
	kept := map[*report.CallNode]bool{}
	for _, n := range byTime[:limit] {
		kept[n] = true
	}
	return slices.DeleteFunc(all, func(n *report.CallNode) bool { return !kept[n] }), len(byTime) - limit
}

func (v runView) callTable(limit int) table {
	if !v.HasCallers() {
		return table{}
	}
	nodes, omitted := v.costliestCalls(2 * limit)
	t := tableOf("calls", "By caller", nodes, 0, func(n *report.CallNode) []cell {
		name := label("Function", n.Name())
		for above := n.Parent; above != nil; above = above.Parent {
			name.Indent++
		}
		return []cell{
			name, label("Line", v.callLocation(n.Site)), label("What", n.Construct),
			v.mean("Time", n.Time), v.share(n.Time), count("Calls", n.Calls), size("Bytes", n.Bytes).onPageOnly(),
		}
	})
	t.Omitted, t.Note = omitted, "Each row includes the regions and MPI calls on its line and in all that the line calls. A function that calls itself appears once."
	return t
}

// callLocation is empty where only the function is known.
func (v runView) callLocation(site saved.Site) string {
	if site.Function = ""; site.Location() == "" {
		return ""
	}
	return v.shortLocation(site)
}

// flameNode is what flame.js draws.
type flameNode struct {
	Name     string       `json:"name"`
	Detail   string       `json:"detail"`
	Kind     string       `json:"kind"`
	Time     int64        `json:"time"`
	Children []*flameNode `json:"children,omitempty"`
}

func (v runView) flameGraph() *flameNode {
	if !v.HasCallers() {
		return nil
	}
	root := &flameNode{Name: "All regions and MPI calls", Kind: "host"}
	for _, n := range v.CallTree {
		root.Time += int64(n.Time)
	}
	root.Detail = seconds(report.Duration(root.Time)/v.ranks) + v.eachRank()
	nodes, _ := v.costliestCalls(flameNodes)
	drawn := map[*report.CallNode]*flameNode{nil: root}
	for _, n := range nodes {
		node := &flameNode{
			Name: strings.Join(strings.Fields(n.Name()+" "+v.callLocation(n.Site)+" "+n.Construct), " "), Kind: flameKind(n.Construct), Time: int64(n.Time),
			Detail: fmt.Sprintf("%s%s (%s), %s", seconds(n.Time/v.ranks), v.eachRank(),
				units.Percent(float64(n.Time)/float64(max(1, root.Time))), units.Plural(n.Calls, "call", "calls")),
		}
		drawn[n], drawn[n.Parent].Children = node, append(drawn[n.Parent].Children, node)
	}
	return root
}

// flameKind names a colour of page.css.
func flameKind(construct string) string {
	switch {
	case construct == "":
		return "host"
	case construct == report.Parallel:
		return "parallel"
	case strings.HasPrefix(construct, "MPI"):
		return "mpi"
	case construct == "target":
		return "kernels"
	}
	return "to-device"
}

// calledFrom ends the description of a line that is in a wrapper or a template.
func (v runView) calledFrom(callers []report.Caller) string {
	if len(callers) == 0 || callers[0].Function == "" || callers[0].Site == saved.UnknownCallers {
		return ""
	}
	top := callers[0]
	place := "`" + top.Function + "`"
	if at := v.callLocation(top.Site); at != "" {
		place += " at " + at
	}
	if len(callers) == 1 {
		return ", called from " + place
	}
	var all report.Duration
	for _, caller := range callers {
		all += caller.Time
	}
	return fmt.Sprintf(", with %s of that called from %s", units.Percent(float64(top.Time)/float64(max(1, all))), place)
}

// whatIsOn tells apart the rows of a template's line.
func whatIsOn(line report.Line) string {
	if strings.Contains(line.Function, "<") {
		return line.Construct + " in " + line.Function
	}
	return line.Construct
}

package report

// This file joins the processes' trees of application spans.

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/text/terminal"
)

// SpanNode sums the application spans of one name under one parent.
type SpanNode struct {
	Name  string   `json:"name"`
	Count int64    `json:"count"`
	Time  Duration `json:"seconds"`
	Largest
	// Self is the time outside its children. The five times after it are its parts.
	Self     Duration    `json:"self_seconds"`
	Kernels  Duration    `json:"kernel_seconds"`
	Copies   Duration    `json:"copy_seconds"`
	Runtime  Duration    `json:"runtime_seconds"`
	MPI      Duration    `json:"mpi_seconds"`
	Host     Duration    `json:"host_seconds"`
	Children []*SpanNode `json:"children,omitempty"`
	polling  Duration
}

func spanTree(processes []*process) []*SpanNode {
	type branch struct {
		parent *SpanNode
		name   string
	}
	root, nodes := &SpanNode{Children: []*SpanNode{}}, map[branch]*SpanNode{}
	for _, p := range processes {
		if p.measured == nil {
			continue
		}
		var joined []*SpanNode
		for _, s := range p.measured.spans {
			key := branch{cmp.Or(numbered(joined, s.Parent), root), terminal.Printable(cmp.Or(s.Name, "unnamed span"))}
			n := nodes[key]
			if n == nil {
				n = &SpanNode{Name: key.name}
				nodes[key], key.parent.Children = n, append(key.parent.Children, n)
			}
			n.note(p, Duration(s.Time))
			n.Count, n.Time = n.Count+s.Count, n.Time+Duration(s.Time)
			n.Kernels, n.Copies = n.Kernels+Duration(s.Kernels), n.Copies+Duration(s.Copies)
			n.Runtime, n.MPI = n.Runtime+Duration(s.Runtime), n.MPI+Duration(s.MPI)
			n.polling += Duration(s.Polling)
			joined = append(joined, n)
		}
	}
	for _, n := range nodes {
		n.finish()
	}
	root.finish()
	return root.Children
}

func (n *SpanNode) finish() {
	slices.SortStableFunc(n.Children, func(a, b *SpanNode) int { return cmp.Compare(b.Time, a.Time) })
	n.Self = n.Time
	for _, child := range n.Children {
		n.Self = max(0, n.Self-child.Time)
	}
	rest := max(0, n.Self-n.Kernels-n.Copies-n.Runtime-n.MPI)
	waited := min(rest, n.polling)
	n.MPI, n.Host = n.MPI+waited, rest-waited
}

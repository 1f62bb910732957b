package profile

// This file sums application spans by their path.

import (
	"slices"

	"github.com/omptel/omptel/event"
)

const (
	// Past maxNodes, a node's further children are summed as otherNames.
	maxNodes   = 256
	otherNames = "(other)"
)

type node struct {
	Span
	index int
}

type branch struct {
	parent *node
	name   string
}

type openSpan struct {
	*event.Scope
	node *node
	// nested says that the node is also the parent's, which has the time.
	nested bool
}

type tree struct {
	root   node
	nodes  []*node
	byName map[branch]*node
	open   []openSpan
}

// enclosing returns the node of the innermost span around something. A span that began in an
// earlier step is not among its scopes, and is found by its thread.
func (t *tree) enclosing(scope *event.Scope, thread int32, start int64) *node {
	for scope.Kind == event.ParallelScope {
		scope, thread = scope.Parent, scope.Thread
	}
	for i := len(t.open) - 1; i >= 0; i-- {
		s := &t.open[i]
		if s.Scope == scope ||
			scope.Kind != event.ApplicationScope && s.Thread == thread && s.Start <= start && (s.End == 0 || s.End > start) {
			return s.node
		}
	}
	return &t.root
}

func (t *tree) begin(s *event.Scope) {
	key := branch{t.enclosing(s.Parent, s.Thread, s.Start), s.Name}
	n := t.byName[key]
	if n == nil && len(t.nodes) >= maxNodes {
		if key.name = otherNames; key.parent.Name == otherNames {
			t.open = append(t.open, openSpan{s, key.parent, true})
			return
		}
		n = t.byName[key]
	}
	if n == nil {
		n = &node{Span{Name: key.name, Parent: key.parent.index}, len(t.nodes) + 1}
		t.byName[key], t.nodes = n, append(t.nodes, n)
	}
	t.open = append(t.open, openSpan{s, n, false})
}

func (t *tree) end(s *event.Scope) {
	for i := len(t.open) - 1; i >= 0; i-- {
		if open := &t.open[i]; open.Scope == s {
			if !open.nested {
				open.node.Count, open.node.Time = open.node.Count+s.Times(), open.node.Time+s.End-s.Start
			}
			t.open = slices.Delete(t.open, i, i+1)
			return
		}
	}
}

// addRegion takes the device's own times where it has them, as the report does.
func (t *tree) addRegion(r *event.Region) {
	thread := r.Thread
	if r.Nowait { // it runs on one of the runtime's threads
		thread = r.Scope.Thread
	}
	var launches, transfers, kernels, copies int64
	for i := range r.Operations {
		op := &r.Operations[i]
		time := op.End - op.Start
		if op.Count > 0 {
			time = op.Busy
		}
		switch {
		case op.Kind == event.Submit:
			launches += time
		case op.Kind.IsTransfer():
			transfers += time
		case op.Kind == event.Kernel:
			kernels += time
		case op.Kind == event.DeviceCopy:
			copies += time
		}
	}
	if kernels == 0 {
		kernels = launches
	}
	if copies == 0 {
		copies = transfers
	}
	n := t.enclosing(r.Scope, thread, r.Start)
	n.Kernels, n.Copies = n.Kernels+kernels, n.Copies+copies
	if r.Count == 0 {
		n.Runtime += max(0, r.End-r.Start-kernels-copies)
	}
}

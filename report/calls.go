package report

// This file builds the tree of calls that led to the regions and MPI calls.

import (
	"cmp"
	"path"
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// CallNode is one line of one function, as reached through one path. Its figures are sums over the
// processes, and include all that is under it.
type CallNode struct {
	saved.Site
	// Construct is set if a region or an MPI call stands on the line.
	Construct string `json:"construct,omitempty"`
	// Calls counts the regions and MPI calls, and Bytes what they copied or sent.
	Calls    int64       `json:"calls"`
	Bytes    int64       `json:"bytes"`
	Time     Duration    `json:"seconds"`
	Children []*CallNode `json:"children"`

	// Own leaves out what is under it. ByProcess splits it, if Builder.ByProcess is set.
	Own       Total          `json:"-"`
	ByProcess []ProcessShare `json:"-"`
	Parent    *CallNode      `json:"-"`
}

// ProcessShare is one process's part of a CallNode.
type ProcessShare struct {
	Process *saved.Process
	Time    Duration
	Bytes   int64
}

// callPath is the callers that some spans share, the outermost first.
type callPath struct{ sites []saved.Site }

// pathTallies holds what a process did under callers. The rest of its tallies had none.
type pathTallies map[*activity]map[*callPath]*Total

func (p *process) addPath(a *activity, span *saved.Span, own Total) {
	text := span.Callers()
	if text == "" {
		return
	}
	callers := p.shared.paths[text]
	if callers == nil {
		callers = &callPath{saved.ParseCallers(text)}
		p.shared.paths[text] = callers
	}
	if p.byPath == nil {
		p.byPath = pathTallies{}
	}
	if p.byPath[a] == nil {
		p.byPath[a] = map[*callPath]*Total{}
	}
	own.Bytes += span.Int(spans.KeyCopied)
	sum := entry(p.byPath[a], callers)
	*sum = sum.plus(own)
}

// callTree grows process by process.
type callTree struct {
	root      CallNode
	nodes     map[callKey]*CallNode
	ends      map[*callPath]*CallNode
	onLine    map[lineKey][]*CallNode
	byProcess bool
	counts    map[*CallNode]map[string]int64 // by operation
	// under is the time below each node in the process that is being added.
	under map[*CallNode]Duration
}

type callKey struct {
	parent *CallNode
	lineKey
}

func newCallTree(byProcess bool) *callTree {
	return &callTree{
		nodes: map[callKey]*CallNode{}, ends: map[*callPath]*CallNode{}, onLine: map[lineKey][]*CallNode{}, byProcess: byProcess,
		counts: map[*CallNode]map[string]int64{}, under: map[*CallNode]Duration{},
	}
}

func (t *callTree) child(parent *CallNode, at lineKey) *CallNode {
	key := callKey{parent, at}
	key.site.File = path.Base(at.site.File) // a directive and the debug information name a file differently
	n := t.nodes[key]
	if n == nil {
		n = &CallNode{Site: at.site, Parent: parent, Children: []*CallNode{}}
		t.nodes[key], parent.Children = n, append(parent.Children, n)
	}
	if len(at.site.File) > len(n.File) {
		n.File = at.site.File
	}
	return n
}

// leaf gives the node of a line under some callers, which may be nil.
func (t *callTree) leaf(callers *callPath, at lineKey) *CallNode {
	end := t.ends[callers]
	if end == nil {
		end = &t.root
		for _, site := range cmp.Or(callers, &callPath{}).sites {
			end = t.child(end, lineKey{site: site})
		}
		t.ends[callers] = end
	}
	n := t.child(end, at)
	if t.counts[n] == nil {
		t.counts[n], t.onLine[at] = map[string]int64{}, append(t.onLine[at], n)
	}
	return n
}

// portion is what one activity spent under one path.
type portion struct {
	node *CallNode
	Total
}

// split gives an activity's portions, and counts their calls.
func (t *callTree) split(p *process, a *activity, portions []portion) []portion {
	add := func(callers *callPath, total Total) {
		n := t.leaf(callers, a.line())
		t.counts[n][a.operation] += total.Count
		portions = append(portions, portion{n, total})
	}
	rest := p.tallies[a].Total
	for callers, total := range p.byPath[a] {
		add(callers, *total)
		rest.Count, rest.Time = rest.Count-total.Count, rest.Time-total.Time
	}
	if rest.Count > 0 || rest.Time > 0 || len(p.byPath[a]) == 0 {
		add(nil, Total{Count: rest.Count, Time: rest.Time})
	}
	return portions
}

// addProcess spreads each line's cost over its paths, so that the tree agrees with the lines.
func (t *callTree) addProcess(p *process, costs map[lineKey]*Cost) {
	clear(t.under)
	byLine := map[lineKey][]portion{}
	var parallel []portion
	for a := range p.tallies {
		if a.kind == event.Parallel {
			parallel = t.split(p, a, parallel)
		} else if a.mpi || a.kind.IsRegion() {
			byLine[a.line()] = t.split(p, a, byLine[a.line()])
		}
	}
	for a, tally := range p.tallies {
		if a.kind != event.Parallel && a.kind != event.DeviceLoad && byLine[a.line()] == nil { // a routine such as omp_target_memcpy
			t.counts[t.leaf(nil, a.line())][a.operation] += tally.Count
		}
	}
	for at, cost := range costs {
		t.spread(p, at, byLine[at], Total{Time: cost.Time, Bytes: cost.Transfers().Bytes + cost.MPI.Bytes})
	}
	lengths := map[*CallNode]Duration{}
	for _, each := range parallel {
		lengths[each.node] += each.Time
	}
	for n, length := range lengths {
		t.charge(p, n, Total{Time: max(0, length-t.under[n])}) // its threads' regions and calls are part of its time
	}
}

// spread gives the bytes that no path accounts for to the portion that has no callers.
func (t *callTree) spread(p *process, at lineKey, portions []portion, cost Total) {
	var sum Total
	for _, each := range portions {
		sum = sum.plus(each.Total)
	}
	if len(portions) == 0 {
		if t.onLine[at] != nil { // else it is a device load, which is on no line
			t.charge(p, t.leaf(nil, at), cost)
		}
		return
	}
	for _, each := range portions {
		if sum.Time != cost.Time && sum.Time > 0 { // the device worked for longer than the host waited
			each.Time = Duration(float64(each.Time) / float64(sum.Time) * float64(cost.Time))
		}
		if each.node.Parent == &t.root && cost.Bytes > sum.Bytes {
			each.Bytes, sum.Bytes = each.Bytes+cost.Bytes-sum.Bytes, cost.Bytes
		}
		t.charge(p, each.node, each.Total)
	}
}

func (t *callTree) charge(p *process, n *CallNode, own Total) {
	n.Own.Time, n.Own.Bytes = n.Own.Time+own.Time, n.Own.Bytes+own.Bytes
	if t.byProcess {
		n.ByProcess = append(n.ByProcess, ProcessShare{p.Process, own.Time, own.Bytes})
	}
	for above := n.Parent; above != nil; above = above.Parent {
		t.under[above] += own.Time
	}
}

// finish adds the nodes up, and returns the roots.
func (t *callTree) finish() []*CallNode {
	t.addUp(&t.root)
	for _, root := range t.root.Children {
		root.Parent = nil
	}
	return append([]*CallNode{}, t.root.Children...)
}

func (t *callTree) addUp(n *CallNode) {
	if t.counts[n] != nil {
		n.Construct, n.Own.Count = construct(t.counts[n])
	}
	n.Calls, n.Bytes, n.Time = n.Own.Count, n.Own.Bytes, n.Own.Time
	for _, child := range n.Children {
		t.addUp(child)
		n.Calls, n.Bytes, n.Time = n.Calls+child.Calls, n.Bytes+child.Bytes, n.Time+child.Time
	}
	slices.SortFunc(n.Children, func(a, b *CallNode) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), a.Compare(b.Site), cmp.Compare(a.Construct, b.Construct))
	})
}

// AllCalls yields each node of the run's tree before those under it.
func (r *Run) AllCalls(yield func(*CallNode) bool) {
	var walk func([]*CallNode) bool
	walk = func(nodes []*CallNode) bool {
		return !slices.ContainsFunc(nodes, func(n *CallNode) bool { return !yield(n) || !walk(n.Children) })
	}
	walk(r.CallTree)
}

// HasCallers says whether the tree tells more than the lines do.
func (r *Run) HasCallers() bool {
	return slices.ContainsFunc(r.CallTree, func(n *CallNode) bool { return len(n.Children) > 0 })
}

// Name is the node's function, or else its place.
func (n *CallNode) Name() string { return cmp.Or(n.Function, n.Location(), "(unknown)") }

func cutPathsNote(run *Run) string {
	if !slices.ContainsFunc(run.CallTree, func(n *CallNode) bool { return n.Site == saved.UnknownCallers }) {
		return ""
	}
	return "Some call paths are known only in part, because they are very deep or very many, or pass through code without unwind tables. " +
		"Their cost goes to the nearest known callers, under " + saved.UnknownCallers.Function + " in the call tree."
}

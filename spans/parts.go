package spans

import (
	"math"
	"time"
)

const (
	maxPartAge   = int64(30 * time.Second)
	maxPartLinks = 32
	// partAttributeBytes is for the attributes of application spans that are routed while open.
	partAttributeBytes = 250_000
	partBytes          = maxTraceBytes - partAttributeBytes - rootBytes - maxPartLinks*linkBytes
	// maxDraftBytes leaves space in a new overflow trace for what routing adds.
	maxDraftBytes = partBytes - 500_000
)

// part is a trace for what has no space at home: an overflow trace, or a window.
type part struct {
	open       bool
	number     uint64
	trace      TraceID
	root       SpanID
	space      space
	opened     int64
	start, end int64
	links      []spanRef
	// application encloses spans under the root, unless mixed says that several do. majority is
	// how many more it encloses than not.
	application    string
	majority       int
	mixed, thinned bool
	// continued is the overflow trace in which a full window goes on.
	continued TraceID
}

func (rt *router) openPart(now int64) {
	rt.closePart()
	number := rt.part.number + 1
	rt.part = part{
		open: true, number: number, trace: nthTrace(rt.draft.ids.partSeed(), number), root: rt.draft.ids.next(),
		space:  space{spans: rt.options.TraceSpans - 1, bytes: partBytes},
		opened: now, start: math.MaxInt64, links: rt.part.links[:0],
	}
	rt.setSpace(rt.part.trace, space{attributeBytes: partAttributeBytes})
}

func (p *part) holds(spans, bytes int) bool {
	return p.open && spans <= p.space.spans && bytes <= p.space.bytes
}

// cover stretches the root of a part over a span that goes into it.
func (rt *router) cover(trace TraceID, start, end int64) {
	p := &rt.part
	if rt.window != nil && trace == rt.window.trace {
		p = &rt.window.part
	}
	if p.open && trace == p.trace {
		p.start, p.end = min(p.start, start), max(p.end, end)
	}
}

// closePart sends the root. It leaves the draft alone, which may be waiting for the next part.
func (rt *router) closePart() {
	if p := &rt.part; p.open {
		root := rt.rootOf(p, RoleContinuation, "(continued)")
		root.addInt(KeyPart, int64(p.number))
		rt.emit(root)
	}
}

func (rt *router) rootOf(p *part, role, subject string) *Span {
	p.open = false
	root, title := &rt.root, rt.draft.process
	*root = Span{Trace: p.trace, ID: p.root, Start: p.start, End: p.end, Attributes: root.Attributes[:0], Links: root.Links[:0], texts: root.texts[:0]}
	if p.majority > 0 && !p.mixed && role == RoleContinuation {
		title = p.application
		root.addText(KeyApplicationSpan, title)
	}
	root.Name = rt.draft.names.of(nameParts{title: title, subject: subject})
	root.addText(KeyRole, role)
	for _, link := range p.links {
		root.Links = append(root.Links, Link{Trace: link.trace, Span: link.span})
	}
	return root
}

func (rt *router) openWindow(w *window, number uint64) {
	ids := &rt.draft.ids
	w.part = part{
		open: true, number: number, trace: nthTrace(ids.windowSeed(rt.options.Rank/rt.layout.groupSize), number), root: ids.next(),
		space: rt.layout.window, start: math.MaxInt64,
	}
}

func (rt *router) closeWindow(w *window) {
	if w.end == 0 { // all its events went elsewhere
		return
	}
	root := rt.rootOf(&w.part, RoleWindow, "window")
	if w.thinned {
		root.add(True(KeyThinned))
	}
	root.addTrace(KeyContinued, w.continued)
	root.addTrace(KeyNextRanks, rt.nextRanks(rt.draft.ids.windowSeed, w.number))
	rt.contents.noteWindow(w)
	rt.emit(root)
}

// nextRanks gives the trace of the same number that the next group of ranks shares, if there is one.
func (rt *router) nextRanks(seedOf func(group int) uint64, number uint64) (trace TraceID) {
	if next := rt.options.Rank/rt.layout.groupSize + 1; next*rt.layout.groupSize < rt.options.Size {
		trace = nthTrace(seedOf(next), number)
	}
	return trace
}

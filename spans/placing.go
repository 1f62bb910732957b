package spans

import (
	"math"
	"slices"
	"time"

	"github.com/omptel/omptel/event"
)

const (
	maxPartAge   = int64(30 * time.Second)
	maxPartLinks = 32
	// partAttributeBytes is for the attributes of application spans that are placed while open.
	partAttributeBytes = 250_000
	partBytes          = maxTraceBytes - partAttributeBytes - rootBytes - maxPartLinks*linkBytes
	// maxDraftBytes leaves room in a new overflow trace for what placing adds.
	maxDraftBytes = partBytes - 500_000
)

// placement is where spans go, and what they hang under there.
type placement struct {
	trace  TraceID
	parent SpanID
	remote bool
	home   bool
	// These two say what encloses spans that could not go under it.
	application string
	step        uint64
}

// part is the overflow trace that takes what has no room at home.
type part struct {
	open       bool
	number     uint64
	trace      TraceID
	root       SpanID
	room       room
	opened     int64
	start, end int64
	links      []spanRef
	// application encloses the spans under the root, unless mixed says that several do.
	application string
	mixed       bool
}

// place finds a trace for the whole draft, under the scope if that can be.
func (b *Builder) place(s *event.Scope) placement {
	spans, bytes := len(b.draft.spans), b.draftSize()
	if state := b.stateOf(s); s.AtHome && state.sampled {
		if left := b.roomOf(state.home, s); left.take(spans, bytes) {
			b.setRoom(state.home, left)
			return b.under(s, state.home)
		}
	}
	for i := range b.draft.spans {
		if b.draft.spans[i].Parent == 0 {
			bytes += partedBytes + len(s.Name)
		}
	}
	return b.placeInPart(s, spans, bytes, b.draft.spans[0].End)
}

// under places the scope, and gives the place beneath it if that is in this trace.
func (b *Builder) under(s *event.Scope, trace TraceID) placement {
	at := placement{trace: trace, home: true}
	if s == nil || b.stateOf(s).home != trace {
		return at
	}
	if state := b.placeScope(s); state.at.trace == trace {
		at.parent, at.remote = state.id, s.Kind == event.OutsideScope
	}
	return at
}

// placeScope makes sure that the scope's span will be sent. The library has already counted
// it into its home trace, or found that it does not fit there.
func (b *Builder) placeScope(s *event.Scope) *scopeState {
	state := b.stateOf(s)
	if state.placed {
		return state
	}
	b.budget.spend(1)
	bare, attributes := b.scopeSize(s)
	if s.AtHome {
		left := b.roomOf(state.home, s)
		left.attributeBytes -= bare
		b.setRoom(state.home, left)
		state.at = b.under(s.Parent, state.home)
	} else {
		state.at = b.placeInPart(s.Parent, 1, bare+attributes+partedBytes+len(s.Parent.Name), max(s.Start, s.End))
		state.paidBytes = attributes
		b.part.cover(s.Start, s.Start)
	}
	state.placed = true
	return state
}

// placeInPart puts spans into the overflow trace, with those of their enclosing scopes that
// have no place yet.
func (b *Builder) placeInPart(s *event.Scope, spans, bytes int, now int64) placement {
	scopeSpans, scopeBytes := 0, 0
	for above := s; !above.AtHome && !b.stateOf(above).placed; above = above.Parent {
		bare, attributes := b.scopeSize(above)
		scopeSpans, scopeBytes = scopeSpans+1, scopeBytes+bare+attributes+partedBytes+len(above.Parent.Name)
	}
	withScopes := spans+scopeSpans < b.options.TraceSpans && bytes+scopeBytes <= partBytes
	if !withScopes {
		scopeSpans, scopeBytes = 0, 0
	}
	p := &b.part
	if !p.open || spans+scopeSpans > p.room.spans || bytes+scopeBytes > p.room.bytes {
		b.openPart(now)
	}
	p.room.spans -= spans
	p.room.bytes -= bytes

	if withScopes && !s.AtHome {
		if state := b.placeScope(s); state.at.trace == p.trace {
			return placement{trace: p.trace, parent: state.id}
		}
	}
	b.linkHome(s)
	if s.Name != "" {
		p.mixed = p.mixed || (p.application != "" && p.application != s.Name)
		p.application = s.Name
	}
	return placement{trace: p.trace, parent: p.root, application: s.Name, step: s.Step}
}

// linkHome has the overflow trace's root link to the nearest enclosing span that is at home.
func (b *Builder) linkHome(s *event.Scope) {
	for !s.AtHome {
		s = s.Parent
	}
	if !b.stateOf(s).sampled {
		return
	}
	state := b.placeScope(s)
	if link := (spanRef{state.at.trace, state.id}); len(b.part.links) < maxPartLinks && !slices.Contains(b.part.links, link) {
		b.part.links = append(b.part.links, link)
	}
}

func (b *Builder) openPart(now int64) {
	b.closePart()
	number := b.part.number + 1
	b.part = part{
		open: true, number: number, trace: nthTrace(b.ids.partSeed(), number), root: b.ids.next(),
		room:   room{spans: b.options.TraceSpans - 1, bytes: partBytes},
		opened: now, start: math.MaxInt64, links: b.part.links[:0],
	}
	b.rooms.set(b.part.trace, room{attributeBytes: partAttributeBytes})
}

func (p *part) cover(start, end int64) { p.start, p.end = min(p.start, start), max(p.end, end) }

// closePart sends the root. It leaves the draft alone, which may be waiting for the next part.
func (b *Builder) closePart() {
	p := &b.part
	if !p.open {
		return
	}
	p.open = false
	root := &b.root
	*root = Span{Trace: p.trace, ID: p.root, Start: p.start, End: p.end, Attributes: root.Attributes[:0], Links: root.Links[:0]}
	title := b.processName
	if p.application != "" && !p.mixed {
		title = p.application
		root.addText(KeyApplicationSpan, title)
	}
	root.Name = b.names.of(nameParts{title: title, subject: "(continued)"})
	root.addText(KeyRole, RoleContinuation)
	root.addInt(KeyPart, int64(p.number))
	for _, link := range p.links {
		root.Links = append(root.Links, Link{Trace: link.trace, Span: link.span})
	}
	b.options.Sink.Add(root)
}

// roomOf gives what is left of this process's share of a trace that the scope is in.
func (b *Builder) roomOf(trace TraceID, s *event.Scope) room {
	switch {
	case trace == b.shares.Process:
		return b.processRoom
	case s.Outside.Span != 0:
		return b.rooms.get(trace, b.shares.outside)
	default:
		return b.rooms.get(trace, b.shares.home)
	}
}

func (b *Builder) setRoom(trace TraceID, left room) {
	if trace == b.shares.Process {
		b.processRoom = left
	} else {
		b.rooms.set(trace, left)
	}
}

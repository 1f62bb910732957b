package spans

import (
	"encoding/binary"
	"encoding/hex"
	"unsafe"

	"github.com/omptel/omptel/event"
)

// maxMessages is the specification's default limit for a span's links.
const maxMessages = 128

// Call sends an MPI call, or folds it.
func (b *Builder) Call(c *event.Call) {
	if !b.stateOf(c.Scope).sampled || b.foldCall(c) {
		return
	}
	span := b.draftCall(c)
	b.budget.spend(1)
	b.linkMessages(span, c)
	at := b.place(c.Scope)
	if !at.home { // the send is unlikely to be at home either
		b.listMessages(span, c)
	}
	b.sendDraft(at)
}

func (b *Builder) draftCall(c *event.Call) *Span {
	b.draft.reset()
	span := b.addSpan(b.names.of(nameParts{title: c.Function, folded: c.Count > 0}), 0, &c.Timing)
	if c.Sends != 0 {
		span.ID = SpanID(b.ids.message(c.Sends))
	}
	if c.Error != "" {
		span.Error = c.Error
	}
	span.addText(KeyMPIOperation, c.Function)
	span.Attributes = b.appendMessage(span.Attributes, &c.Message)
	span.addNumber(KeyThread, uint64(c.Thread))
	span.addInferred(span.addSite(c.Site))
	return span
}

func (b *Builder) appendMessage(attributes []Attribute, message *event.Message) []Attribute {
	if message.Peer >= 0 {
		attributes = append(attributes, Int(KeyMPIPeer, int64(message.Peer)))
	}
	if message.Tag >= 0 {
		attributes = append(attributes, Int(KeyMPITag, int64(message.Tag)))
	}
	if message.Bytes >= 0 {
		attributes = append(attributes, Int(KeyMPIBytes, message.Bytes))
	}
	if message.ID != 0 {
		attributes = append(attributes, ID(KeyMPIMessageID, b.ids.message(message.ID)))
	}
	return attributes
}

func (b *Builder) linkMessages(span *Span, c *event.Call) {
	for i := range c.Received {
		message := &c.Received[i]
		if message.ID == 0 || message.Peer < 0 {
			continue
		}
		trace, sent := b.homeOfPeer(int(message.Peer), c.Scope)
		switch {
		case !sent:
		case len(span.Links) == maxMessages:
			span.DroppedLinks++
		default:
			attributes := b.appendMessage(b.draft.linkAttributes[len(span.Links)][:0], message)
			span.Links = append(span.Links, Link{trace, SpanID(b.ids.message(message.ID)), attributes})
		}
	}
}

// homeOfPeer takes the peer to be in the same step, or under the same outside parent.
func (b *Builder) homeOfPeer(peer int, scope *event.Scope) (trace TraceID, sent bool) {
	switch s := &b.shares; {
	case !b.options.Traces(peer):
		return trace, false
	case scope.Outside.Span != 0:
		return scope.Outside.Trace, true
	case peer < s.outsideRanks:
		return b.options.Parent.Trace, true
	case peer/s.groupSize == b.options.Rank/s.groupSize && !s.OneHome:
		return b.stateOf(scope).home, true
	default:
		trace = nthTrace(b.ids.groupSeed(peer/s.groupSize), scope.Step)
		return trace, s.ratioKeeps(trace)
	}
}

// listMessages takes the links off, and keeps those ids that the span does not carry itself.
func (b *Builder) listMessages(span *Span, c *event.Call) {
	list := b.draft.messageIDs[:0]
	for _, link := range span.Links {
		if c.Message.ID == 0 || uint64(link.Span) != b.ids.message(c.Message.ID) {
			var id [8]byte
			binary.BigEndian.PutUint64(id[:], uint64(link.Span))
			list = append(hex.AppendEncode(list, id[:]), ',')
		}
	}
	b.draft.messageIDs, span.Links = list, span.Links[:0]
	if len(list) > 0 { // the sink keeps nothing, so the bytes can stand in for a string
		span.add(List(KeyMPIMessageIDs, unsafe.String(&list[0], len(list)-1)))
	}
}

package spans

import (
	"encoding/binary"
	"encoding/hex"
	"unsafe"

	"github.com/omptel/omptel/event"
)

// maxMessages is the specification's default limit for a span's links.
const maxMessages = 128

func (d *draft) call(c *event.Call) *Span {
	d.reset()
	span := d.addSpan(d.names.of(nameParts{title: c.Function, folded: c.Count > 0}), 0, &c.Timing)
	if c.Sends != 0 {
		span.ID = SpanID(d.ids.message(c.Sends))
	}
	if c.Error != "" {
		span.Error = c.Error
	}
	span.addText(KeyMPIOperation, c.Function)
	span.Attributes = d.appendMessage(span.Attributes, &c.Message)
	if c.Polls > 0 {
		span.addInt(KeyMPIPolls, c.Polls)
		span.addInt(KeyMPIPollsDuration, c.PollTime)
	}
	span.addNumber(KeyThread, uint64(c.Thread))
	span.addInferred(span.addSite(c.Site))
	return span
}

func (d *draft) appendMessage(attributes []Attribute, message *event.Message) []Attribute {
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
		attributes = append(attributes, ID(KeyMPIMessageID, d.ids.message(message.ID)))
	}
	return attributes
}

func (d *draft) linkMessages(span *Span, c *event.Call, traceOf func(peer int) (trace TraceID, sent bool)) {
	for i := range c.Received {
		message := &c.Received[i]
		if message.ID == 0 || message.Peer < 0 {
			continue
		}
		trace, sent := traceOf(int(message.Peer))
		switch {
		case !sent:
		case len(span.Links) == maxMessages:
			span.DroppedLinks++
		default:
			attributes := d.appendMessage(d.linkAttributes[len(span.Links)][:0], message)
			span.Links = append(span.Links, Link{trace, SpanID(d.ids.message(message.ID)), attributes})
		}
	}
}

// listMessages takes the links off, and keeps those ids that the span does not carry itself.
func (d *draft) listMessages(span *Span, c *event.Call) {
	list := d.messageIDs[:0]
	for _, link := range span.Links {
		if c.Message.ID == 0 || uint64(link.Span) != d.ids.message(c.Message.ID) {
			var id [8]byte
			binary.BigEndian.PutUint64(id[:], uint64(link.Span))
			list = append(hex.AppendEncode(list, id[:]), ',')
		}
	}
	d.messageIDs, span.Links = list, span.Links[:0]
	if len(list) > 0 { // the sink keeps nothing, so the bytes can stand in for a string
		span.add(List(KeyMPIMessageIDs, unsafe.String(&list[0], len(list)-1)))
	}
}

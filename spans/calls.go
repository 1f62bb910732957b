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
	d.addWaiting(span, c)
	span.addNumber(KeyThread, uint64(c.Thread))
	span.addInferred(span.addSite(c.Site))
	span.addCallers(c.Callers)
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

func (d *draft) linkMessages(span *Span, c *event.Call, traceOf func(peer int) (trace TraceID, linked bool)) {
	for i := range c.Received {
		message := &c.Received[i]
		if message.ID == 0 || message.Peer < 0 {
			continue
		}
		trace, linked := traceOf(int(message.Peer))
		switch {
		case !linked:
			d.listMessage(c, d.ids.message(message.ID))
		case len(span.Links) == maxMessages:
			span.DroppedLinks++
		default:
			attributes := d.appendMessage(d.linkAttributes[len(span.Links)][:0], message)
			span.Links = append(span.Links, Link{trace, SpanID(d.ids.message(message.ID)), attributes})
		}
	}
}

// listMessage notes the id of a message that gets no link, unless the span carries it itself.
func (d *draft) listMessage(c *event.Call, id uint64) {
	if (c.Message.ID == 0 || id != d.ids.message(c.Message.ID)) && len(d.messageIDs) < maxMessages*17 {
		var bytes [8]byte
		binary.BigEndian.PutUint64(bytes[:], id)
		d.messageIDs = append(hex.AppendEncode(d.messageIDs, bytes[:]), ',')
	}
}

// unlinkMessages lists them instead.
func (d *draft) unlinkMessages(span *Span, c *event.Call) {
	for _, link := range span.Links {
		d.listMessage(c, uint64(link.Span))
	}
	span.Links = span.Links[:0]
}

func (d *draft) addMessageList(span *Span) {
	if list := d.messageIDs; len(list) > 0 { // the sink keeps nothing, so the bytes can stand in for a string
		span.add(List(KeyMPIMessageIDs, unsafe.String(&list[0], len(list)-1)))
	}
}

package spans

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

// held is a copy of the events of an undecided step, in their order.
type held struct {
	events     []heldEvent
	regions    []event.Region
	operations []event.Operation
	calls      []event.Call
	messages   []event.Message
	// since is when the first of them ended.
	since int64
}

// heldEvent is a region, a call, or with neither the end of its node's scope.
type heldEvent struct {
	node         *node
	verdict      verdict
	region, call int // 1 more than the index
	// from and to bound its operations or messages.
	from, to int
}

func (h *held) reset() {
	*h = held{events: h.events[:0], regions: h.regions[:0], operations: h.operations[:0], calls: h.calls[:0], messages: h.messages[:0]}
}

func (h *held) addRegion(n *node, r *event.Region, v verdict) {
	from := len(h.operations)
	h.regions, h.operations = append(h.regions, *r), append(h.operations, r.Operations...)
	h.events = append(h.events, heldEvent{node: n, verdict: v, region: len(h.regions), from: from, to: len(h.operations)})
}

func (h *held) addCall(n *node, c *event.Call, v verdict) {
	from := len(h.messages)
	h.calls, h.messages = append(h.calls, *c), append(h.messages, c.Received...)
	h.events = append(h.events, heldEvent{node: n, verdict: v, call: len(h.calls), from: from, to: len(h.messages)})
}

// addScopeEnd gives the node a copy of its scope, which the decoder is about to reuse.
func (h *held) addScopeEnd(n *node, v verdict) {
	spare := n.ended.Attributes
	spare = append(spare[:0], n.Attributes...)
	n.ended = *n.Scope
	n.ended.Attributes, n.Scope = spare, &n.ended
	h.events = append(h.events, heldEvent{node: n, verdict: v})
}

// unpack returns the region or the call, with its scope as the node now has it.
func (h *held) unpack(e *heldEvent) (r *event.Region, c *event.Call) {
	switch {
	case e.region > 0:
		r = &h.regions[e.region-1]
		r.Operations, r.SurplusFreed, r.Scope = h.operations[e.from:e.to], nil, e.node.Scope
	case e.call > 0:
		c = &h.calls[e.call-1]
		c.Received, c.Scope = h.messages[e.from:e.to], e.node.Scope
	default:
		e.node.Parent = e.node.parent.Scope
	}
	return r, c
}

// move keeps the held events out of a round of sums, or gives them back to the totals.
func (h *held) move(table *totals.Table, how totals.Move) {
	for i := range h.events {
		switch r, c := h.unpack(&h.events[i]); {
		case r != nil:
			table.MoveRegion(r, how)
		case c != nil:
			table.MoveCall(c, how)
		default:
			table.MoveScope(h.events[i].node.Scope, how)
		}
	}
}

package spans

import (
	"strconv"

	"github.com/omptel/omptel/event"
)

// scopeState is what has been decided about a scope's span. Until something that is sent
// hangs under it, it has no place and may still be folded.
type scopeState struct {
	known   bool
	home    TraceID
	sampled bool
	id      SpanID

	placed bool
	at     placement
	// paidBytes of its attributes were counted when it was placed.
	paidBytes int
}

func (b *Builder) stateOf(s *event.Scope) *scopeState {
	if s.Slot < len(b.scopes) && b.scopes[s.Slot].known {
		return b.scopes[s.Slot]
	}
	return b.learnScope(s)
}

func (b *Builder) learnScope(s *event.Scope) *scopeState {
	for len(b.scopes) <= s.Slot {
		b.scopes = append(b.scopes, &scopeState{})
	}
	state := b.scopes[s.Slot]
	*state = scopeState{known: true, home: s.Outside.Trace, sampled: s.Outside.Sampled}
	if s.Outside.Span == 0 {
		state.home, state.sampled = b.shares.homeOfStep(s.Step)
	}
	switch s.Kind {
	case event.ProcessScope:
		state.id, state.placed, state.at = b.ids.step(0), true, placement{trace: state.home, home: true}
		if b.shares.OneHome {
			state.at.parent, state.at.remote = SpanID(b.options.Parent.Span), true
		}
	case event.StepScope:
		state.id = b.ids.step(s.Step)
	case event.ApplicationScope:
		state.id = b.ids.application(s.ID)
	case event.OutsideScope:
		state.id, state.placed, state.at = SpanID(s.Outside.Span), true, placement{trace: state.home, home: true}
	}
	return state
}

// ScopeEnd sends a step or an application span, or folds it.
func (b *Builder) ScopeEnd(s *event.Scope) {
	state := b.stateOf(s)
	if s.Kind != event.OutsideScope && state.sampled && (state.placed || s.Shared || !b.foldScope(s)) {
		b.sendScope(s, nil)
	}
	state.known = false
}

func (b *Builder) sendScope(s *event.Scope, more []Attribute) {
	state := b.placeScope(s)
	b.draft.reset()
	span := b.addSpan(b.scopeName(s), 0, &s.Timing)
	span.ID, span.DroppedAttributes = state.id, s.DroppedAttributes
	span.addText(KeyRole, scopeRoles[s.Kind])
	span.addNumber(KeyThread, uint64(s.Thread))
	span.Attributes = append(span.Attributes, more...)
	at := state.at
	if s.Kind == event.StepScope {
		at.step = s.Step
	}

	left := b.roomOf(at.trace, s)
	left.attributeBytes += state.paidBytes
	for _, set := range s.Attributes {
		attribute := Attribute{Key: set.Key, Text: set.Text, Bits: set.Bits, Type: attributeTypes[set.Type]}
		if size := attribute.size(); size <= left.attributeBytes {
			left.attributeBytes -= size
			span.add(attribute)
		} else {
			span.DroppedAttributes++
		}
	}
	b.setRoom(at.trace, left)
	b.sendDraft(at)
}

var scopeRoles = [...]string{
	event.ProcessScope: RoleProcess, event.StepScope: RoleStep, event.ApplicationScope: RoleApplication,
}

var attributeTypes = [...]ValueType{
	event.IntAttribute: IntValue, event.DoubleAttribute: DoubleValue, event.StringAttribute: StringValue,
}

const unnamed = "unnamed span"

func (b *Builder) scopeName(s *event.Scope) string {
	switch {
	case s.Kind == event.ProcessScope:
		return b.processName
	case s.Kind == event.StepScope && b.options.Launched:
		return b.processName + " step " + strconv.FormatUint(s.Step, 10)
	case s.Kind == event.StepScope:
		return "step " + strconv.FormatUint(s.Step, 10)
	case s.Name == "":
		return unnamed
	default:
		return s.Name
	}
}

// scopeSize is no less than the size of a scope's span, without and with its attributes so far.
func (b *Builder) scopeSize(s *event.Scope) (bare, attributes int) {
	const roleAndThread = 64
	for i := range s.Attributes {
		attributes += attributeBytes + 18 + len(s.Attributes[i].Key) + len(s.Attributes[i].Text)
	}
	return spanBytes + roleAndThread + len(b.options.TraceState) + len(s.Name), attributes
}

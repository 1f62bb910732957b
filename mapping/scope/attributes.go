package scope

import (
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/shim"
)

const (
	maxAttributes = 128
	maxValue      = 4096
	maxTexts      = 1024
)

func (m *Decoder) setAttribute(t *thread, e *shim.Entry) {
	record := shim.PayloadOf[shim.Attribute](&e.Record)
	if record.KeyLength > uint64(len(e.Text)) || uint32(e.Code) > shim.AttributeString {
		return
	}
	s := m.scopeOrStep(t, record.Scope)
	if s.Kind == event.StepScope && s.Loop != 0 { // the program knows of no such step
		s = m.process
	}
	attribute := event.Attribute{
		Key:  m.intern(e.Text[:record.KeyLength], source.MaxName),
		Text: m.intern(e.Text[record.KeyLength:], maxValue),
		Bits: record.Bits, Type: event.AttributeType(e.Code),
	}
	switch at := slices.IndexFunc(s.Attributes, func(a event.Attribute) bool { return a.Key == attribute.Key }); {
	case at >= 0:
		s.Attributes[at] = attribute
	case len(s.Attributes) == maxAttributes || reserved(attribute.Key):
		s.DroppedAttributes++
	default:
		s.Attributes = append(s.Attributes, attribute)
	}
}

// reserved keys would falsify the totals, or repeat one that the span has already.
func reserved(key string) bool {
	switch key {
	case "", "omp.operation", "mpi.operation", "thread.id", "process.exit.code":
		return true
	}
	return strings.HasPrefix(key, "omptel.")
}

// intern spares an allocation for each name that the program has used lately.
func (m *Decoder) intern(bytes []byte, limit int) string {
	if len(bytes) > source.MaxName {
		return source.Clean(string(bytes), limit)
	}
	known, ok := m.texts[string(bytes)]
	if !ok {
		if len(m.texts) == maxTexts {
			clear(m.texts)
		}
		known = source.Clean(string(bytes), source.MaxName)
		m.texts[string(bytes)] = known
	}
	return known
}

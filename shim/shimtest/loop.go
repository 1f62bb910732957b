package shimtest

import (
	"github.com/omptel/omptel/shim"
)

type words = [shim.PayloadWords]uint64

// loop is the pass that a ring's records are expected to repeat. Each record's Time holds its pattern.
type loop struct {
	pass  []shim.Record
	index int
	times *shim.Record
}

// Repeat calls pass so many times. After the first two, the ring gets only the times of its records, for
// as long as they repeat but for their ids. The library does the same once it has noticed a loop.
func (m *Memory) Repeat(ring, passes int, pass func()) {
	m.loops[ring].pass = nil
	for done := range passes {
		start := m.heads[ring]
		if pass(); done == 1 && m.heads[ring] > start {
			m.enterLoop(ring, m.heads[ring]-start)
		}
	}
}

func (m *Memory) enterLoop(ring int, length uint64) {
	var pass []shim.Record
	for at := m.heads[ring] - length; at < m.heads[ring]; at++ {
		next, earlier := *m.record(ring, at), m.record(ring, at-length)
		next.Time = 0
		for i := range counters(next.Kind) {
			word := &shim.PayloadOf[words](&next)[i]
			stride := (*word - shim.PayloadOf[words](earlier)[i]) % (1 << shim.StrideBits)
			*word, next.Time = *word+stride, next.Time|stride<<(i*shim.StrideBits)
		}
		pass = append(pass, next)
	}
	m.append(ring, shim.Record{Kind: shim.RecordLoop, Code: int32(length)})
	for _, record := range pass {
		m.append(ring, record)
	}
	m.loops[ring] = loop{pass: pass}
}

func counters(kind shim.Kind) int {
	switch kind {
	case shim.RecordRegion, shim.RecordParallel:
		return 1
	case shim.RecordData, shim.RecordSubmit:
		return 2
	case shim.RecordStep, shim.RecordSpan:
		return shim.MaxCounters
	default:
		return 0
	}
}

// add writes a record, or only its time if the ring's loop expects it.
func (m *Memory) add(ring int, record shim.Record) {
	l := &m.loops[ring]
	if len(l.pass) > 0 {
		if expected := &l.pass[l.index]; expected.Kind == record.Kind && expected.Flags == record.Flags &&
			expected.Code == record.Code && expected.Payload == record.Payload {
			for i := range shim.MaxCounters {
				shim.PayloadOf[words](expected)[i] += expected.Time >> (i * shim.StrideBits) % (1 << shim.StrideBits)
			}
			if l.times == nil || l.times.Code == shim.PayloadWords {
				l.times = m.append(ring, shim.Record{Kind: shim.RecordTimes})
			}
			shim.PayloadOf[words](l.times)[l.times.Code] = record.Time
			l.times.Code, l.index = l.times.Code+1, (l.index+1)%len(l.pass)
			return
		}
	}
	l.pass = nil
	m.append(ring, record)
}

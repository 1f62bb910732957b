package offload

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// deliverUnrecorded keeps the totals right: what the library could only count goes out as sums.
func (m *Decoder) deliverUnrecorded(tallies *[shim.Tallies]shim.Tally, now int64) {
	for index, tally := range tallies {
		count := int64(tally.Count)
		if count <= 0 {
			continue
		}
		if index == shim.TallyOther {
			m.lost.Add(event.LostCalls, count)
			continue
		}
		m.lost.Add(event.LostDetails, count)
		m.Seen = true
		if index < shim.TallyRegions && tallyKind(index) == event.Delete {
			tally.Bytes, m.talliedDeleteBytes = tally.Bytes+m.talliedDeleteBytes, 0
		}
		sum := event.Timing{Start: m.scopes.Process().Start, End: now, Count: count}
		r := m.NewRegion(event.NoDevice, sum.Start)
		r.End = sum.End
		if index >= shim.TallyRegions && index < shim.TallySubmit {
			r.Kind, _ = regionKind(int32(index - shim.TallyRegions))
			r.Timing = sum
		} else {
			r.Operations = append(r.Operations, event.Operation{
				Class:  event.Class{Kind: tallyKind(index), Src: event.NoDevice, Dest: event.NoDevice},
				Timing: sum, Bytes: tally.Bytes, HasBytes: tally.Bytes != 0,
			})
		}
		m.Deliver(r)
	}
}

func tallyKind(index int) event.Kind {
	switch index {
	case shim.TallySubmit:
		return event.Submit
	case shim.TallyLoad:
		return event.DeviceLoad
	default:
		return operationKind(int32(index))
	}
}

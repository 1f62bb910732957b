package totals

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/event"
)

const keptMeetings = 256

// Meetings is a priority sample of a rank's meetings, weighted by the time
// since the one before. Members share the id and nearly that time, so they keep the same ones
// without talking, and a few long steps are not lost among many short ones.
type Meetings struct {
	kept      []KeptMeeting
	threshold float64
	lastEnd   int64
}

// KeptMeeting is one of the sample.
type KeptMeeting struct {
	event.Meeting
	// StandsFor is for how many like it.
	StandsFor          float64
	interval, priority float64
}

// Meeting implements event.Handler.
func (m *Meetings) Meeting(meeting event.Meeting, start, end int64) {
	interval := float64(max(1, end-cmp.Or(m.lastEnd, start-max(0, meeting.Work))))
	m.lastEnd = end
	// The lot lies above 0 and up to 1, looks random, and is equal on all members.
	lot := float64(int64(meeting.ID>>11+1)) / (1 << 53)
	if meeting.Work < 0 || interval <= m.threshold*lot {
		return
	}
	m.kept = append(m.kept, KeptMeeting{Meeting: meeting, interval: interval, priority: interval / lot})
	if len(m.kept) == 2*keptMeetings {
		m.trim()
	}
}

func (m *Meetings) trim() {
	if len(m.kept) > keptMeetings {
		slices.SortFunc(m.kept, func(a, b KeptMeeting) int { return cmp.Compare(b.priority, a.priority) })
		m.threshold, m.kept = m.kept[keptMeetings].priority, m.kept[:keptMeetings]
	}
}

// Sample returns the meetings that were kept.
func (m *Meetings) Sample() []KeptMeeting {
	m.trim()
	for i := range m.kept {
		m.kept[i].StandsFor = max(1, m.threshold/m.kept[i].interval)
	}
	return m.kept
}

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
	kept           []KeptMeeting
	threshold      float64
	start, lastEnd int64
}

// KeptMeeting is one of the sample.
type KeptMeeting struct {
	event.Meeting
	// StandsFor is for how many like it.
	StandsFor          float64
	interval, priority float64
}

// Add takes any call.
func (m *Meetings) Add(c *event.Call) {
	if c.Meeting.Size == 0 || c.Incomplete || c.Error != "" {
		return
	}
	if m.start == 0 {
		m.start, m.lastEnd = c.Start, c.Start-max(0, c.Meeting.Work)
	}
	interval := float64(max(1, c.End-m.lastEnd))
	m.lastEnd = c.End
	// A meeting with a smaller chance than this may be hidden in a sum, so none may count on being seen.
	m.threshold = max(m.threshold, event.MeetingSpacing(c.End-m.start))
	priority := interval / c.Meeting.Lot()
	if c.Meeting.ID == 0 || c.Meeting.Work < 0 || priority <= m.threshold {
		return
	}
	m.kept = append(m.kept, KeptMeeting{Meeting: c.Meeting, interval: interval, priority: priority})
	if len(m.kept) == 2*keptMeetings {
		m.trim()
	}
}

func (m *Meetings) trim() {
	m.kept = slices.DeleteFunc(m.kept, func(kept KeptMeeting) bool { return kept.priority <= m.threshold })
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

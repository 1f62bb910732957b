package devices

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

const (
	// maxLevels is how many intervals a run is cut into. When it outgrows them, they double in length.
	maxLevels         = 128
	firstIntervalBits = 10
)

// holding is the memory of one item. A new peak does not visit every item: each notes what it held
// at the latest peak when it next changes.
type holding struct {
	item        *event.Item
	now, atPeak int64
	// peak is the number of the peak that atPeak belongs to.
	peak int64
}

// memory follows one device's. Its times count from the process's start.
type memory struct {
	holdings     []holding // by item
	now, most    int64
	peaks        int64
	peakTime     int64
	failure      *Failure
	levels       []int64
	intervalBits uint8
	changedAt    int64
	repeating    bool
	repeatsFrom  int64
	repeatsMost  int64
}

// Memory implements event.Handler.
func (r *Recorder) Memory(c *event.MemoryChange) {
	b := c.Buffer
	if uint32(b.Device) >= maxDevices || b.Origin == nil {
		return
	}
	m := pool.At(&r.memory, int(b.Device))
	if *m == nil {
		*m = &memory{intervalBits: firstIntervalBits}
	}
	switch time := c.Time - r.start; {
	case c.Failed:
		(*m).fail(b, time)
	case c.Freed:
		(*m).change(b.Origin, -int64(b.Bytes), time, c.Repeated)
	default:
		(*m).change(b.Origin, int64(b.Bytes), time, c.Repeated)
	}
}

func (m *memory) change(item *event.Item, bytes, time int64, repeated bool) {
	h := pool.At(&m.holdings, item.Index)
	h.item, h.atPeak, h.peak = item, m.heldAtPeak(h), m.peaks
	h.now += bytes

	// The passes of a loop that come as one each reached the same height, at times that are not known.
	switch {
	case repeated && !m.repeating:
		m.repeatsFrom, m.repeatsMost = m.changedAt, m.now
	case !repeated && m.repeating:
		m.raise(m.repeatsFrom, time, m.repeatsMost)
	}
	time = max(time, m.changedAt)
	m.raise(m.changedAt, time, m.now)
	m.now += bytes
	m.raise(time, time, m.now)
	m.changedAt, m.repeating, m.repeatsMost = time, repeated, max(m.repeatsMost, m.now)
	if m.now > m.most {
		m.most, m.peakTime, m.peaks = m.now, time, m.peaks+1
	}
}

func (m *memory) heldAtPeak(h *holding) int64 {
	if h.peak == m.peaks {
		return h.atPeak
	}
	return h.now
}

// raise notes that so many bytes were in use for a stretch of time.
func (m *memory) raise(from, to, bytes int64) {
	for to>>m.intervalBits >= maxLevels {
		for i, level := range m.levels {
			if i%2 == 1 {
				level = max(level, m.levels[i/2])
			}
			m.levels[i/2] = level
		}
		m.levels, m.intervalBits = m.levels[:(len(m.levels)+1)/2], m.intervalBits+1
	}
	for i, last := int(max(from, 0)>>m.intervalBits), int(max(to, 0)>>m.intervalBits); i <= last; i++ {
		if i >= len(m.levels) {
			m.levels = append(m.levels, 0)
		}
		m.levels[i] = max(m.levels[i], bytes)
	}
}

func (m *memory) fail(b *event.Buffer, time int64) {
	m.failure = &Failure{holderOf(b.Origin, int64(b.Bytes)), m.moment(time, func(h *holding) int64 { return h.now })}
}

func (m *memory) moment(time int64, held func(*holding) int64) Moment {
	moment := Moment{Time: max(0, time)}
	for i := range m.holdings {
		if h := &m.holdings[i]; held(h) > 0 {
			moment.Holders = append(moment.Holders, holderOf(h.item, held(h)))
		}
	}
	slices.SortStableFunc(moment.Holders, func(a, b Holder) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return moment
}

func holderOf(item *event.Item, bytes int64) Holder {
	holder := Holder{Variable: item.Variable, Bytes: bytes}
	if site := item.Site; site != nil {
		holder.File, holder.Line, holder.Function, holder.Module, holder.Offset = site.File, int64(site.Line), site.Function, site.Module, site.Offset
	}
	return holder
}

func (m *memory) describe(use *Use, end int64) {
	m.raise(m.changedAt, max(end, m.changedAt), m.now)
	use.Peak, use.Failure, use.Levels, use.Interval = m.moment(m.peakTime, m.heldAtPeak), m.failure, m.levels, 1<<m.intervalBits
}

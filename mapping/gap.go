package mapping

import "github.com/omptel/omptel/event"

// Gap says whether the process is in host code outside all regions and calls, as of the record that is being
// decoded. If it is, Gap also says since when, and what ran before.
func (m *Mapper) Gap() (start int64, after *event.Point, inGap bool) { return m.timeline.Gap() }

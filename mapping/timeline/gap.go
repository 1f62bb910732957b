package timeline

import "github.com/omptel/omptel/event"

// Gap describes the present moment, if it lies in a gap: when that began, and what ran before it.
func (l *Timeline) Gap() (start int64, after *event.Point, inGap bool) {
	return l.frontier, l.last, l.owner() == nil
}

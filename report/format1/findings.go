package format1

import (
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
)

// arrayBytes is the size below which mapping again is a matter of small transfers.
const arrayBytes = 1 << 10

// Item is one variable at one site, on any device.
type Item struct {
	Site     saved.Site
	Variable string
}

// Total is the sum of some operations.
type Total struct {
	Count, Bytes int64
	Time         time.Duration
}

func (t *Total) add(other Total) {
	*t = Total{t.Count + other.Count, t.Bytes + other.Bytes, t.Time + other.Time}
}

func (t Total) meanBytes() int64 { return t.Bytes / max(1, t.Count) }

// Activity is the sum of a process's spans of one operation, item and device.
type Activity struct {
	Item
	Kind event.Kind
	// Total has the time that the report counts, which is the device's where there is any.
	Total
	Window saved.Window
	// Detail is set for the operations that allocate, copy or free.
	Detail *Detail
}

// Findings returns the repeated mappings and the small transfers of one process. No item has both.
func Findings(activities []Activity) (repeated, small map[Item]Total) {
	repeated, small = map[Item]Total{}, map[Item]Total{}
	items := trafficOf(activities)
	explained := map[*traffic]bool{}
	for mapping, parts := range repeatedMappings(items) {
		whole, copies := Total{Count: mapping.allocations.Count}, int64(0)
		for _, part := range parts {
			whole.add(Total{Bytes: part.copies.Bytes, Time: part.time})
			copies += part.copies.Count
		}
		if copies == 0 {
			continue // scratch space
		}
		for _, part := range parts {
			explained[part] = true
		}
		repeated[mapping.Item] = whole
	}

	work := workOf(activities, items)
	for _, t := range items {
		if t.hasManySmallCopies() && !explained[t] && !work.needs(t) {
			small[t.Item] = Total{t.copies.Count, t.copies.Bytes, t.time}
		}
	}
	return repeated, small
}

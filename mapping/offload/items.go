package offload

import "github.com/omptel/omptel/event"

const maxItems = 1 << 17

// items holds each item once.
type items struct {
	known map[event.Item]*knownItem // with no Index
	last  *knownItem
}

type knownItem struct {
	event.Item
	// next followed this one last time. Programs loop, so it is tried before the map.
	next *knownItem
}

// of gives an item with neither site nor variable once the table is full.
func (t *items) of(site *event.Site, variable string) *event.Item {
	item := t.last
	if item == nil || item.Site != site || item.Variable != variable {
		if item != nil {
			item = item.next
		}
		if item == nil || item.Site != site || item.Variable != variable {
			item = t.find(event.Item{Site: site, Variable: variable})
		}
	}
	t.last = item
	return &item.Item
}

func (t *items) find(key event.Item) *knownItem {
	item := t.known[key]
	if item == nil && len(t.known) >= maxItems {
		key = event.Item{}
		item = t.known[key]
	}
	if item == nil {
		item = &knownItem{Item: key}
		item.Index, t.known[key] = len(t.known), item
	}
	if t.last != nil {
		t.last.next = item
	}
	return item
}

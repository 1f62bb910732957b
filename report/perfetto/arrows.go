package perfetto

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// arrowEnd is one end of a message, or of the way from a submit or transfer to the device's own span.
type arrowEnd struct {
	key     uint64 // equal at both ends, within a run
	slice   int
	head    bool
	message bool
}

func (t *Timeline) addArrowEnds(span *saved.Span, slice int) {
	add := func(id string, head, message bool) {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(id)) // a hash takes all it is given
		t.ends = append(t.ends, arrowEnd{hash.Sum64(), slice, head, message})
	}
	switch {
	case span.Folded:
	case span.MPIOperation != "":
		received := receivedMessages(span)
		for _, id := range received {
			add(id, true, true)
		}
		if id := span.Text(spans.KeyMPIMessageID); id != "" && !slices.Contains(received, id) {
			add(id, completesReceive(span.MPIOperation), true)
		}
	case span.Kind.IsDeviceSide():
		add(span.Process.Instance+strconv.FormatUint(span.Parent, 16), true, false)
	case span.Kind == event.Submit || span.Kind.IsTransfer():
		add(span.Process.Instance+strconv.FormatUint(span.ID, 16), false, false)
	}
}

// receivedMessages returns the ids on a call's links, or in the list that stands in for those outside a home trace.
func receivedMessages(call *saved.Span) (ids []string) {
	for _, link := range call.Links {
		if id := link.Text(spans.KeyMPIMessageID); id != "" {
			ids = append(ids, id)
		}
	}
	return append(ids, call.Texts(spans.KeyMPIMessageIDs)...)
}

func completesReceive(call string) bool {
	return call == "MPI_Recv" || call == "MPI_Mrecv" || strings.HasPrefix(call, "MPI_Wait") || strings.HasPrefix(call, "MPI_Test")
}

// drawArrows writes a flow for each head whose tail is in the input.
func (t *Timeline) drawArrows(out *events) {
	byArrow := func(a, b arrowEnd) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(t.slices[a.slice].track.process.Run, t.slices[b.slice].track.process.Run))
	}
	slices.SortStableFunc(t.ends, byArrow)
	id := 0
	for rest := t.ends; len(rest) > 0; {
		size := 1
		for size < len(rest) && byArrow(rest[size], rest[0]) == 0 {
			size++
		}
		group := rest[:size]
		rest = rest[size:]
		tail := slices.IndexFunc(group, func(end arrowEnd) bool { return !end.head })
		for _, end := range group {
			if end.head && tail >= 0 {
				id++
				t.drawArrow(out, id, t.slices[group[tail].slice], t.slices[end.slice], end.message)
			}
		}
	}
}

// A flow binds to the slice around its time, so both times lie just inside their slices. It ends at
// the end of its head, because a receive is often posted before its message is sent.
func (t *Timeline) drawArrow(out *events, id int, from, to slice, message bool) {
	if to.end < from.start { // clocks that drift leave a rest, and no arrow can lead back in time
		return
	}
	name := "launch"
	if message {
		name = "message"
	}
	out.add(`"ph":"s","id":%d,"name":%q,"cat":%[2]q,%s`, id, name, t.position(from, min(from.start+1, from.end)))
	out.add(`"ph":"f","bp":"e","id":%d,"name":%q,"cat":%[2]q,%s`, id, name, t.position(to, max(to.end-1, to.start)))
}

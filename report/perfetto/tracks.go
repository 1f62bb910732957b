package perfetto

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// maxLanes bounds the rows of a track, and the search for one. A program with thousands of sites
// has as many folded spans at one time.
const maxLanes = 100

// trackKind orders the tracks of a process.
type trackKind int

const (
	processTrack trackKind = iota
	threadTrack
	deviceTrack
	foldedTrack
)

type trackKey struct {
	process *saved.Process
	kind    trackKind
	number  int64 // of the thread or device
	stream  int64
}

// track is a thread, a device stream or the like. It is drawn as one row for each of its lanes.
type track struct {
	trackKey
	// lanes holds, for each lane, the ends of the slices that are open, outermost first.
	lanes         [][]int64
	pid, firstTID int
}

// drawnRoles leaves out the spans that only carry figures, and are nothing that the program did.
var drawnRoles = []string{"", spans.RoleProcess, spans.RoleStep, spans.RoleWindow, spans.RoleApplication, spans.RoleLeak, spans.RoleOpen, spans.RoleHost}

func trackOf(span *saved.Span) (key trackKey, drawn bool) {
	key.process = span.Process
	switch {
	case !slices.Contains(drawnRoles, span.Role), span.Role == spans.RoleOpen && span.Bool(spans.KeyOpenEnded):
		return key, false
	case span.Folded: // only a window around many operations
		key.kind = foldedTrack
	case span.Kind.IsDeviceSide():
		key.kind, key.number, key.stream = deviceTrack, span.Device, span.Stream
	case span.Role == "" || span.Role == spans.RoleApplication:
		key.kind, key.number = threadTrack, span.Thread
	}
	return key, true
}

// assignLanes puts each slice in the first lane of its track where it nests, because a viewer
// drops or misplaces slices that overlap in part.
func assignLanes(all []slice) {
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(all[a].start, all[b].start), cmp.Compare(all[b].end, all[a].end), cmp.Compare(a, b))
	})
	for _, i := range order {
		s := &all[i]
		var fits bool
		if s.lane, fits = s.track.fit(s.start, s.end); !fits {
			s.end = s.start // an instant nests anywhere
		}
	}
}

func (t *track) fit(start, end int64) (lane int, fits bool) {
	for lane, open := range t.lanes {
		for len(open) > 0 && open[len(open)-1] <= start {
			open = open[:len(open)-1]
		}
		// Folded windows may lie inside one another, but none is another's parent.
		if len(open) == 0 || t.kind != foldedTrack && end <= open[len(open)-1] {
			t.lanes[lane] = append(open, end)
			return lane, true
		}
	}
	if len(t.lanes) == maxLanes {
		return 0, false
	}
	t.lanes = append(t.lanes, []int64{end})
	return len(t.lanes) - 1, true
}

// nameTracks numbers the processes and rows, and writes their names. The numbers are made up: real
// ones repeat between hosts, and viewers sort by them.
func (t *Timeline) nameTracks(out *events) {
	tracks := slices.SortedFunc(maps.Values(t.tracks), func(a, b *track) int {
		return cmp.Or(a.process.Compare(b.process), cmp.Compare(a.kind, b.kind), cmp.Compare(a.number, b.number), cmp.Compare(a.stream, b.stream))
	})
	var process *saved.Process
	pid, tid := 0, 1
	for _, track := range tracks {
		if track.process != process {
			// As in Linux, a process has the number of its first thread.
			process, pid = track.process, tid
			out.add(`"ph":"M","name":"process_name","pid":%d,"args":{"name":%s}`, pid, quoted(t.processName(process)))
			out.add(`"ph":"M","name":"process_sort_index","pid":%d,"args":{"sort_index":%d}`, pid, pid)
		}
		track.pid, track.firstTID = pid, tid
		for lane := range track.lanes {
			out.add(`"ph":"M","name":"thread_name","pid":%d,"tid":%d,"args":{"name":%s}`, pid, tid, quoted(track.name(lane)))
			out.add(`"ph":"M","name":"thread_sort_index","pid":%d,"tid":%d,"args":{"sort_index":%d}`, pid, tid, tid)
			tid++
		}
	}
}

func (t *Timeline) processName(p *saved.Process) string {
	name := fmt.Sprintf("%s (%s, pid %d)", p.Service, p.Host, p.PID)
	if p.Rank != saved.None {
		name = saved.RankName(p.Rank, p.World) + ": " + name
	}
	if len(t.origins) > 1 {
		name += ", run " + p.Run
	}
	return name
}

func (t *track) name(lane int) string {
	var name string
	switch t.kind {
	case processTrack:
		name = "process"
	case threadTrack:
		name = fmt.Sprintf("thread %d", t.number)
	case foldedTrack:
		name = "folded"
	case deviceTrack:
		name = fmt.Sprintf("device %d", t.number)
		if t.stream != saved.None {
			name += fmt.Sprintf(" stream %d", t.stream)
		}
	}
	if lane > 0 {
		name += fmt.Sprintf(" (%d)", lane+1)
	}
	return name
}

func quoted(text string) []byte {
	encoded, _ := json.Marshal(text) // a string always encodes
	return encoded
}

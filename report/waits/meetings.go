package waits

// This file compares the members of each collective at which all meet. That shows a slow rank that
// changes from step to step, whose sums are like everyone's.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// member is one rank's call, after so much work since the last meeting. The work is saved.None if unknown.
type member struct {
	end
	work, size int64
	// holdsAll says that the call could not return before all members had made it.
	holdsAll bool
	// weight is how many it stands for.
	weight float32
}

type meetings struct {
	sampler
	members []member
}

// meetingSum is one rank's part in the meetings of which the input has every member.
type meetingSum struct {
	count int64
	work  float64
	// lost is by how much it did less than the slowest.
	lost    float64
	sampled bool
}

func (s *meetingSum) add(o meetingSum) {
	*s = meetingSum{s.count + o.count, s.work + o.work, s.lost + o.lost, s.sampled || o.sampled}
}

func (m *meetings) add(c *calls, span *saved.Span) {
	text := span.Text(spans.KeyMeetingID)
	if text == "" || span.Incomplete || span.Failed() {
		return
	}
	holdsAll := span.MPIOperation == "MPI_Barrier" || span.Bytes > 0 && (span.MPIOperation == "MPI_Allreduce" || span.MPIOperation == "MPI_Allgather")
	work := int64(saved.None)
	if span.Has(spans.KeyMeetingWork) {
		work = max(0, span.Int(spans.KeyMeetingWork))
	}
	m.keep(member{end{parseID(text), span.Start, span.End, c}, work, span.Int(spans.KeyMeetingSize), holdsAll, 1})
}

// addSample takes the meetings that a sidecar has picked, which have no times.
func (m *meetings) addSample(p *process, span *saved.Span) {
	of := &calls{process: p}
	for _, entry := range span.Texts(spans.KeyMeetingSample) {
		one := member{end: end{calls: of}}
		if _, err := fmt.Sscanf(entry, "%x:%d:%d:%g", &one.id, &one.size, &one.work, &one.weight); err == nil && one.work >= 0 && one.weight >= 1 {
			m.keep(one)
		}
	}
}

func (m *meetings) keep(one member) {
	if m.follows(one.id) {
		m.members = append(m.members, one)
	}
	for len(m.members) > maxFollowed {
		m.halvings++
		m.members = thin(m.sampler, m.members, func(one *member) uint64 { return one.id })
	}
}

// each yields the members of each meeting, the least work first. Ranks do not count meetings during
// a pause, so after one their ids may not agree.
func (m *meetings) each(yield func([]member) bool) {
	slices.SortFunc(m.members, func(a, b member) int { return cmp.Or(a.compare(b.end), cmp.Compare(a.work, b.work)) })
	for rest := m.members; len(rest) > 0; {
		size, paused := 0, false
		for ; size < len(rest) && rest[size].compare(rest[0].end) == 0; size++ {
			paused = paused || rest[size].process.paused > 0
		}
		if size > 1 && int64(size) <= rest[0].size && !paused && !yield(rest[:size]) {
			return
		}
		rest = rest[size:]
	}
}

// sum gives each rank its part, in place of any that it had. Whole says that all a rank's meetings were offered.
func (m *meetings) sum(all []*process, whole func(*process) bool) {
	type world struct{ run, name string }
	traced := map[world]int64{}
	for _, p := range all {
		if len(p.calls) > 0 {
			traced[world{p.Run, p.World}]++
		}
	}
	sums := map[*process]meetingSum{}
	for members := range m.each {
		first, slowest := &members[0], members[len(members)-1].work
		if first.work == saved.None || int64(len(members)) < min(first.size, traced[world{first.process.Run, first.process.World}]) {
			continue
		}
		weight := float64(first.weight)
		for _, one := range members {
			sum := sums[one.process]
			sum.add(meetingSum{
				1, weight * float64(one.work), weight * float64(slowest-one.work),
				m.halvings > 0 || one.weight > 1 || !whole(one.process),
			})
			sums[one.process] = sum
		}
	}
	for p, sum := range sums {
		p.met = sum
	}
}

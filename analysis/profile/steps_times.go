package profile

// This file keeps the time of each step, and packs those times for the profile.

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// MaxTimedSteps is how many steps keep their own time. Of a longer run, those are the slowest.
const MaxTimedSteps = 4096

type timedStep struct {
	number uint64
	time   int64
}

// timedSteps is a heap with the fastest step first.
type timedSteps []timedStep

func (h *timedSteps) add(step timedStep) {
	if *h == nil {
		*h = make(timedSteps, 0, MaxTimedSteps)
	}
	all, at := *h, 0
	switch {
	case len(all) < MaxTimedSteps:
		all, at = append(all, step), len(all)
		for ; at > 0 && all[(at-1)/2].time > step.time; at = (at - 1) / 2 {
			all[at] = all[(at-1)/2]
		}
		*h = all
	case step.time <= all[0].time:
		return
	default:
		for child := 1; child < len(all); at, child = child, 2*child+1 {
			if child+1 < len(all) && all[child+1].time < all[child].time {
				child++
			}
			if all[child].time >= step.time {
				break
			}
			all[at] = all[child]
		}
	}
	all[at] = step
}

// pack gives Steps.Each for the steps that took at least so long. If they need more bytes than there is space
// for, the faster ones make way.
func (h timedSteps) pack(least, median int64, space int) (packed []byte) {
	steps := slices.DeleteFunc(slices.Clone(h), func(step timedStep) bool { return step.time < least })
	for len(steps) > 0 {
		slices.SortFunc(steps, func(a, b timedStep) int { return cmp.Compare(a.number, b.number) })
		var last uint64
		for _, step := range steps {
			packed, last = binary.AppendVarint(binary.AppendUvarint(packed, step.number-last), step.time-median), step.number
		}
		if len(packed) <= space {
			break
		}
		slices.SortFunc(steps, func(a, b timedStep) int { return cmp.Compare(b.time, a.time) })
		steps, packed = steps[:len(steps)*3/4], nil
	}
	return packed
}

// Timed yields the number and the time of each step in Each, in order.
func (s *Steps) Timed() iter.Seq2[uint64, int64] {
	return func(yield func(uint64, int64) bool) {
		var number uint64
		for rest := s.Each; ; {
			gap, gapBytes := binary.Uvarint(rest)
			excess, excessBytes := binary.Varint(rest[max(gapBytes, 0):])
			if gapBytes <= 0 || excessBytes <= 0 {
				return
			}
			if number, rest = number+gap, rest[gapBytes+excessBytes:]; !yield(number, s.Median+excess) {
				return
			}
		}
	}
}

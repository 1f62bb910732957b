package hostcode

// This file gives each sample to the stretch of the timeline that it fell into.

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/omptel/omptel/event"
)

// Past so many counts, a sample in a new part of the timeline is counted only by its address.
const maxCounts = 1 << 15

// Sampler takes the samples.
type Sampler interface {
	// Append adds those that were taken since the last call, in any order.
	Append([]event.Sample) []event.Sample
	// Sites returns a function that gives the site of each sample so far.
	Sites() func(address int32) event.Site
	// Problem says why samples are missing, if any are.
	Problem() string
}

// where is an instruction in a part of the timeline.
type where struct {
	at, after, before *event.Point
	address           int32
}

type samples struct {
	sampler Sampler
	now     func() int64
	// readUntil is the time up to which the sampler has been asked.
	readUntil int64
	// waiting has the samples that the timeline has not reached, oldest first.
	waiting []event.Sample
	// open counts, by address, the samples of the stretch that has not ended. Of those, sinceCut has the ones in the latest step.
	open, sinceCut map[int32]int64
	counts         map[where]int64
}

func newSamples() samples {
	return samples{readUntil: math.MaxInt64, open: map[int32]int64{}, sinceCut: map[int32]int64{}, counts: map[where]int64{}}
}

// SampleWith gives the source of samples, and the time up to which records are being decoded.
func (s *samples) SampleWith(sampler Sampler, now func() int64) {
	s.sampler, s.now, s.readUntil = sampler, now, 0
}

// Tick is to be called about once a second or more, with the time up to which all records have been decoded.
// Samples before that time are in the stretch that is open, so a stretch of any length takes little memory.
func (s *samples) Tick(decoded int64) {
	if s.sampler != nil {
		s.read(decoded)
		s.takeBefore(decoded)
	}
}

func (s *samples) read(until int64) {
	had := len(s.waiting)
	if s.waiting, s.readUntil = s.sampler.Append(s.waiting), max(until, s.now()); len(s.waiting) > had {
		slices.SortFunc(s.waiting, byTime)
	}
}

func byTime(a, b event.Sample) int { return cmp.Compare(a.Time, b.Time) }

func (s *samples) takeBefore(time int64) {
	if time > s.readUntil {
		s.read(time)
	}
	for ; len(s.waiting) > 0 && s.waiting[0].Time < time; s.waiting = s.waiting[1:] {
		s.open[s.waiting[0].Address]++
		s.sinceCut[s.waiting[0].Address]++
	}
}

func (s *samples) move(start, end int64, place func(int64) int64) {
	if end > s.readUntil {
		s.read(end)
	}
	firstFrom := func(time int64) int {
		return sort.Search(len(s.waiting), func(i int) bool { return s.waiting[i].Time >= time })
	}
	within := s.waiting[firstFrom(start):firstFrom(max(start, end))]
	for i := range within {
		within[i].Time = place(within[i].Time)
	}
	slices.SortFunc(within, byTime)
}

// cut is for the beginning of a step.
func (s *samples) cut() {
	if len(s.sinceCut) > 0 {
		clear(s.sinceCut)
	}
}

// endStretch counts the stretch's samples if it is host code, and else forgets them.
func (s *samples) endStretch(stretch *event.Stretch) {
	if len(s.open) == 0 {
		return
	}
	switch at := stretch.At; {
	case at == nil:
		s.count(where{after: stretch.After, before: stretch.Before})
	case at.Encloses && at.Name != event.Paused:
		s.count(where{at: at})
	}
	clear(s.open)
	s.cut()
}

func (s *samples) count(part where) {
	for address, samples := range s.open {
		key := part
		if key.address = address; s.counts[key] == 0 && len(s.counts) >= maxCounts {
			key = where{address: address}
		}
		s.counts[key] += samples
	}
}

// hottestSinceCut returns the hottest line of the function with the most samples, and the function's samples.
func (s *samples) hottestSinceCut() (hottest event.Site, samples int64) {
	if len(s.sinceCut) == 0 {
		return hottest, 0
	}
	siteOf, lines, functions := s.sampler.Sites(), map[event.Site]int64{}, map[event.Site]int64{}
	functionOf := func(site event.Site) event.Site {
		site.Line = 0
		return site
	}
	for address, count := range s.sinceCut {
		lines[siteOf(address)] += count
		functions[functionOf(siteOf(address))] += count
	}
	for site, count := range lines {
		inFunction := functions[functionOf(site)]
		if cmp.Or(cmp.Compare(inFunction, samples), cmp.Compare(count, lines[hottest]), cmp.Compare(hottest.Line, site.Line)) > 0 {
			hottest, samples = site, inFunction
		}
	}
	return hottest, samples
}

// Sampled returns the samples of host code in the stretches that have ended, in no order.
func (s *samples) Sampled() (found event.Sampled) {
	if s.sampler == nil {
		return found
	}
	if found.Problem = s.sampler.Problem(); len(s.counts) == 0 {
		return found
	}
	siteOf := s.sampler.Sites()
	for key, count := range s.counts {
		found.Counts = append(found.Counts, event.SampleCount{At: key.at, After: key.after, Before: key.before, Site: siteOf(key.address), Samples: count})
	}
	return found
}

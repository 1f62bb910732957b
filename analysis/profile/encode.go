package profile

import (
	"cmp"
	"encoding/json"
	"slices"
	"sort"

	"github.com/omptel/omptel/event"
)

const (
	// MaxBytes is under the longest key of Badger, in which Jaeger indexes every value.
	MaxBytes = 60_000
	maxParts = 512
	// Once the parts that are left take under this share of the run, they are summed as one.
	negligibleShare = 0.001
	maxExtras       = 4
	maxLoops        = 16
	minLoopCount    = 10
)

// Encode returns the Profile so far as JSON of at most MaxBytes. The smallest parts make way.
func (r *Recorder) Encode(now int64) string {
	var sampled event.Sampled
	if r.Sampled != nil {
		sampled = r.Sampled()
	}
	for limit := maxParts; ; limit /= 2 {
		// Numbers and strings cannot fail.
		profile := r.profile(now, sampled, limit)
		// The last profile may be of the same moment as the one before, and must still replace it.
		if r.isFinished {
			profile.Time = max(profile.Time, r.unfinishedTime+1)
		} else {
			r.unfinishedTime = profile.Time
		}
		encoded, _ := json.Marshal(profile)
		if len(encoded) > MaxBytes && limit > 0 {
			continue
		}
		if s := r.mainSteps(now); s != nil && r.isFinished {
			var least int64
			if s.count > MaxTimedSteps {
				least = slowFrom(profile.Steps.Median)
			}
			profile.Steps.Each = s.timed.pack(least, profile.Steps.Median, (MaxBytes-len(encoded)-len(`"each":"",`))/4*3)
			encoded, _ = json.Marshal(profile)
		}
		return string(encoded)
	}
}

func slowFrom(median int64) int64 { return max(int64(SlowFactor*float64(median)), 1) }

// writer lists each point and file once.
type writer struct {
	Profile
	points map[*point]int
	files  map[string]int
}

func (r *Recorder) profile(now int64, sampled event.Sampled, limit int) *Profile {
	t := &r.timeline
	w := writer{Profile: Profile{Time: now - t.start}, points: map[*point]int{}, files: map[string]int{}}
	w.addHost(t, limit)
	w.addSamples(t, sampled, limit)
	w.addSpans(&r.tree, now, limit)
	if steps := r.mainSteps(now); steps != nil {
		w.addSteps(steps, min(limit, MaxSlowSteps))
	} else if t.steps.start == 0 {
		w.addLoops(t, min(limit, maxLoops))
	}
	return &w.Profile
}

func (w *writer) point(p *point) int {
	if p == nil || p.Name == "" {
		return 0
	}
	if w.points[p] == 0 {
		listed := Point{Name: p.Name}
		if site := p.Site; site != nil {
			listed.File, listed.Line, listed.Function = w.file(site.File), site.Line, site.Function
			listed.Module, listed.Offset = site.Module, site.Offset
		}
		w.Points = append(w.Points, listed)
		w.points[p] = len(w.Points)
	}
	return w.points[p]
}

func (w *writer) part(t *tally, count, time int64) Part {
	return Part{At: w.point(t.at), After: w.point(t.after), Before: w.point(t.before), Count: count, Time: time}
}

func (w *writer) addHost(t *timeline, limit int) {
	host := slices.DeleteFunc(slices.Clone(t.tallies), func(sum *tally) bool {
		return sum.at == nil && sum.time <= 0 || sum.at != nil && !sum.at.Encloses
	})
	slices.SortStableFunc(host, func(a, b *tally) int { return cmp.Compare(b.time, a.time) })
	var left int64
	for _, sum := range host {
		left += sum.time
	}
	rest := Part{Count: t.rest.count, Time: t.rest.time}
	for _, sum := range host {
		// A short list is kept whole.
		if len(w.Host) < limit && (len(w.Host) < maxParts/16 || float64(left) > negligibleShare*float64(w.Time)) {
			part := w.part(sum, sum.count, sum.time)
			part.Shortest = sum.shortest
			w.Host, left = append(w.Host, part), left-sum.time
		} else {
			rest.Count, rest.Time = rest.Count+sum.count, rest.Time+sum.time
		}
	}
	if rest.Time > 0 {
		w.Host = append(w.Host, rest)
	}
}

func (w *writer) addSpans(t *tree, now int64, limit int) {
	for _, n := range t.nodes[:min(len(t.nodes), limit)] {
		w.Spans = append(w.Spans, n.Span)
	}
	for _, open := range t.open {
		if !open.nested && open.node.index <= limit {
			sum := &w.Spans[open.node.index-1]
			sum.Count, sum.Time = sum.Count+1, sum.Time+cmp.Or(open.End, now)-open.Start
		}
	}
}

func (w *writer) addSteps(s *steps, limit int) {
	w.Steps = Steps{Count: s.count, Stride: s.stride, First: s.first, Spread: s.nth(3*s.count/4) - s.nth(s.count/4)}
	w.Steps.Source, w.Steps.Loop = s.origin.Source, s.origin.Loop
	if site := s.origin.Site; site != nil {
		w.Steps.At = w.point(&point{Point: event.Point{Name: "step", Site: site}})
	}
	for i, sum := range s.sums {
		w.Steps.Mean += sum / s.count
		w.Steps.Times = append(w.Steps.Times, sum/min(s.stride, s.count-int64(i)*s.stride))
	}
	w.Steps.Median = min(max((s.nth((s.count-1)/2)+s.nth(s.count/2))/2, s.fastest), s.slowest[0].time)
	least := slowFrom(w.Steps.Median)
	slow := s.slowest[:sort.Search(len(s.slowest), func(i int) bool { return s.slowest[i].time < least })]
	w.Steps.SlowCount = int64(len(slow))
	if len(slow) == MaxSlowSteps {
		w.Steps.SlowCount = s.countFrom(least)
	}
	inSlow, usualSteps := partTimes(slow...), s.count-s.undivided
	for _, step := range slow {
		if step.number >= s.first+uint64(s.undivided) {
			usualSteps--
		}
	}
	for i, step := range s.slowest[:min(max(len(slow), alwaysListed), len(s.slowest), max(limit, 1))] {
		listed, excess := SlowStep{Step: step.number, Time: step.time}, step.time-w.Steps.Median
		all := step.extras(s, inSlow, usualSteps, i < len(slow))
		for _, extra := range all[:min(len(all), maxExtras, limit)] {
			if excess > 0 && 20*extra.time > excess {
				listed.Extra = append(listed.Extra, w.part(extra.tally, 0, extra.time))
			}
		}
		w.Steps.Slowest = append(w.Steps.Slowest, listed)
	}
}

func partTimes(steps ...*slowStep) map[*tally]int64 {
	times := map[*tally]int64{}
	for _, step := range steps {
		for _, part := range step.parts {
			times[part.tally] += part.time
		}
	}
	return times
}

// extras returns how much longer each part took than usual, the most first. Usual is the part's mean
// in the other steps that were not slow, so that one slow step does not hide the cause of another.
func (s *slowStep) extras(among *steps, inSlow map[*tally]int64, usualSteps int64, isSlow bool) (extras []stepPart) {
	times := partTimes(s)
	for _, part := range s.parts {
		time, pending := times[part.tally]
		if !pending {
			continue
		}
		delete(times, part.tally)
		inOthers, others := among.timeIn(part.tally)-inSlow[part.tally], usualSteps
		if !isSlow {
			inOthers, others = inOthers-time, others-1
		}
		extras = append(extras, stepPart{part.tally, time - max(0, inOthers)/max(1, others)})
	}
	slices.SortStableFunc(extras, func(a, b stepPart) int { return cmp.Compare(b.time, a.time) })
	return extras
}

// addLoops lists the outermost first: they run least often.
func (w *writer) addLoops(t *timeline, limit int) {
	var loops []*point
	var longest int64
	for _, sum := range t.tallies {
		if p := sum.at; p != nil && p.pace.count >= minLoopCount {
			longest = max(longest, p.pace.last-p.pace.first)
			if p.pace.isSteady() && p.Site != nil && p.Site.File != "" && p.Site.Line > 0 {
				loops = append(loops, p)
			}
		}
	}
	loops = slices.DeleteFunc(loops, func(p *point) bool { return 2*(p.pace.last-p.pace.first) < longest })
	slices.SortStableFunc(loops, func(a, b *point) int { return cmp.Compare(a.pace.count, b.pace.count) })
	for _, p := range loops[:min(len(loops), limit)] {
		w.Loops = append(w.Loops, w.part(&p.tally, p.pace.count, p.pace.last-p.pace.first))
	}
}

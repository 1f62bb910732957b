package profile

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

const (
	// MaxSlowSteps bounds Steps.Slowest, the steps of which it is known what made them slow.
	MaxSlowSteps = 128
	// A step is slow if it takes SlowFactor times the median.
	SlowFactor = 1.2
	// So many of the slowest steps are listed even if they are not slow.
	alwaysListed = 3
	// MaxTimes bounds Steps.Times. It is even.
	MaxTimes = 64
	// With 2^7 buckets for each doubling, the median is within 0.4%.
	fineBits = 7
)

// stepTally is a tally's time in all steps, and in the latest one that it was in.
type stepTally struct{ all, latest, ordinal int64 }

type steps struct {
	origin            event.StepOrigin
	number, first     uint64
	start, firstStart int64 // start is 0 outside a step
	count, ended      int64 // ended counts a sum of steps as one
	touched           []*tally
	lastStart         int64
	// undivided counts the steps before the loop was found, whose parts are not known.
	undivided int64
	// inAll stands in for stepTally.all once the loop has ended.
	inAll map[*tally]int64

	histogram []int64
	// untraced has the same buckets, for TakeUntraced. The open step will not be in it if it isCounted.
	untraced  []bucket
	isCounted bool
	timed     timedSteps
	fastest   int64
	sums      []int64     // of each stride steps
	stride    int64       // a power of two
	slowest   []*slowStep // the slowest first
	openTails bool
	// summed says that the open step stands for many, whose lengths are given apart from it.
	summed bool
}

type bucket struct{ count, time int64 }

func (b *bucket) add(count, time int64) { b.count, b.time = b.count+count, b.time+time }

type slowStep struct {
	number uint64
	time   int64
	parts  []stepPart
	// tail is its time after its last event, until the next one tells which gap that is.
	tail int64
}

type stepPart struct {
	*tally
	time int64
}

func (s *steps) begin(number uint64, now int64, summed bool) {
	if s.number, s.start, s.lastStart, s.summed, s.isCounted = number, now, now, summed, false; s.count == 0 {
		s.first, s.firstStart, s.stride = number, now, 1
	}
}

// add gives a tally the time from start to end.
func (s *steps) add(t *tally, start, end int64) {
	t.time += end - start
	if s.start == 0 || end <= s.firstStart {
		return
	}
	own := &t.inSteps
	own.all += end - max(start, s.firstStart)
	if end <= s.start {
		return
	}
	if own.ordinal != s.ended+1 {
		own.ordinal, own.latest, s.touched = s.ended+1, 0, append(s.touched, t)
	}
	own.latest += end - max(start, s.start)
}

func (s *steps) end(now, frontier int64) {
	if s.start == 0 {
		return
	}
	if !s.summed {
		if slow := s.record(s.number, max(0, now-s.start)); slow != nil {
			slow.tail, s.openTails = max(0, now-max(frontier, s.start)), true
			for _, t := range s.touched {
				slow.parts = append(slow.parts, stepPart{t, t.inSteps.latest})
			}
		}
	}
	s.ended, s.start, s.touched = s.ended+1, 0, s.touched[:0]
}

// record counts one step. If that is among the slowest, it returns the place for its parts.
func (s *steps) record(number uint64, time int64) *slowStep {
	s.addLengths(1, time, time)
	s.timed.add(timedStep{number, time})
	slow := s.displace(time)
	if slow != nil {
		*slow = slowStep{number: number, time: time, parts: slow.parts[:0]}
	}
	return slow
}

// recordEven gives each of the steps their mean time. None of them can be listed as slow, unless there is no other.
func (s *steps) recordEven(first uint64, count, time int64) {
	if s.count == 0 {
		s.record(first, time/count)
		count, time = count-1, time-time/count
	}
	if count > 0 {
		s.addLengths(count, time/count, time)
	}
}

// addLengths adds steps of one length, which have this time in all, to the histograms and the series.
func (s *steps) addLengths(count, length, time int64) {
	at := bucketOf(length)
	if *pool.At(&s.histogram, at) += count; !s.isCounted {
		pool.At(&s.untraced, at).add(count, time)
	}
	if s.count == 0 || length < s.fastest {
		s.fastest = length
	}
	for count > 0 {
		if s.count == MaxTimes*s.stride {
			for i := range MaxTimes / 2 {
				s.sums[i] = s.sums[2*i] + s.sums[2*i+1]
			}
			s.sums, s.stride = s.sums[:MaxTimes/2], 2*s.stride
		}
		some, their := min(count, s.stride-s.count&(s.stride-1)), time
		if some < count {
			their = some * length
		}
		*pool.At(&s.sums, int(s.count>>bits.TrailingZeros64(uint64(s.stride)))) += their
		s.count, count, time = s.count+some, count-some, time-their
	}
}

// displace returns the record that a step of this time takes over, if it is among the slowest.
func (s *steps) displace(time int64) *slowStep {
	var slow *slowStep
	switch last := len(s.slowest) - 1; {
	case len(s.slowest) < MaxSlowSteps:
		slow = &slowStep{}
	case s.slowest[last].time < time:
		slow, s.slowest = s.slowest[last], s.slowest[:last]
	default:
		return nil
	}
	at := sort.Search(len(s.slowest), func(i int) bool { return s.slowest[i].time < time })
	s.slowest = slices.Insert(s.slowest, at, slow)
	return slow
}

// resolveTails is told whose time follows the last event.
func (s *steps) resolveTails(next *tally) {
	if !s.openTails {
		return
	}
	for _, slow := range s.slowest {
		if slow.tail > 0 {
			slow.parts = append(slow.parts, stepPart{next, slow.tail})
		}
		slow.tail = 0
	}
	s.openTails = false
}

func bucketOf(time int64) int {
	shift := max(0, bits.Len64(uint64(time))-1-fineBits)
	return shift<<fineBits + int(time>>shift)
}

// countFrom says how many steps took at least so long. Past MaxTimedSteps, that is to within the width of a bucket.
func (s *steps) countFrom(time int64) (count int64) {
	for _, step := range s.timed {
		if step.time >= time {
			count++
		}
	}
	if count < MaxTimedSteps {
		return count
	}
	count = 0
	for _, inBucket := range s.histogram[min(bucketOf(time), len(s.histogram)):] {
		count += inBucket
	}
	return max(count, MaxTimedSteps)
}

// nth returns the middle of the bucket that has the step with so many faster ones.
func (s *steps) nth(faster int64) int64 {
	for bucket, count := range s.histogram {
		if faster -= count; faster < 0 {
			shift := max(0, bucket>>fineBits-1)
			return int64(bucket-shift<<fineBits)<<shift + 1<<shift/2
		}
	}
	return 0
}

// pace tells whether a point runs at even intervals.
type pace struct {
	count, steady         int64
	first, last, interval int64
	// even says that the last interval was like the one before, and summed that the last beat stood for many.
	even, summed bool
}

// beat takes the intervals in and around a sum to be like the last one that was measured.
func (p *pace) beat(now, times int64) {
	switch interval := now - p.last; {
	case p.count == 0:
		p.first = now
	case times == 1 && !p.summed:
		p.even, p.interval = interval < 2*p.interval && p.interval < 2*interval, interval
	}
	if p.even {
		p.steady += times
	}
	p.count, p.last, p.summed = p.count+times, now, times > 1
}

// isSteady says that the point ran often, and mostly at even intervals.
func (p *pace) isSteady() bool { return p.count >= minLoopCount && 2*p.steady >= p.count }

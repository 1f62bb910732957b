package hostcode

import (
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

const (
	// LeastLong is the length from which a stretch of host code is handed over.
	LeastLong = int64(10 * time.Millisecond)
	// The usual length of a gap is known after so many.
	leastForUsual = 3
)

// Options connect a Recorder to the run.
type Options struct {
	// Process is the scope of what is in no step.
	Process func() *event.Scope
	// Gap says whether the timeline's present moment is in a gap, since when, and after what.
	Gap func() (start int64, after *event.Point, inGap bool)
	// Long takes each long stretch, and must keep nothing of it.
	Long func(*event.HostCode)
}

// Recorder is the stage that follows host code. It is for one goroutine.
type Recorder struct {
	samples
	options Options

	// step is the latest, or nil.
	step *event.Scope
	// realFrom is the end of the last sum of a loop's passes. Before it, times are not those at which things ran.
	realFrom int64
	// polling says that the last gap ended at a poll that found nothing. The time up to the next such poll is waiting.
	polling bool
	gaps    []gapTimes // by the number of the point before them
	long    event.HostCode
}

type gapTimes struct{ count, time int64 }

// New returns a Recorder that has no samples until SampleWith is called.
func New(options Options) *Recorder {
	r := &Recorder{options: options, samples: newSamples()}
	r.long.Hottest = r.hottest
	return r
}

// Stretch implements event.Handler.
func (r *Recorder) Stretch(s *event.Stretch) {
	r.takeBefore(s.End)
	if s.At == nil {
		r.endGap(s)
	}
	r.endStretch(s)
}

func (r *Recorder) endGap(s *event.Stretch) {
	atPoll := s.Before != nil && !s.CanStep && !s.Whole
	betweenPolls, atExit := atPoll && r.polling, s.Before == nil
	if s.End-s.Start >= LeastLong && !betweenPolls && !atExit {
		r.handOver(s.Start, s.End, s.After, s.Before)
	}
	if r.polling = atPoll; s.After != nil {
		gaps := pool.At(&r.gaps, s.After.Number)
		gaps.count, gaps.time = gaps.count+s.Times, gaps.time+s.End-s.Start
	}
}

// ScopeBegin implements event.Handler. A step that begins in a gap cuts it in two, since each step is a trace.
func (r *Recorder) ScopeBegin(s *event.Scope) {
	if s.Kind != event.StepScope {
		return
	}
	if start, after, inGap := r.options.Gap(); inGap {
		r.takeBefore(s.Start)
		r.handOver(start, s.Start, after, nil)
		r.cut()
	}
	r.step = s
}

// ScopeEnd implements event.Handler. Steps that were found may stop before the process does.
func (r *Recorder) ScopeEnd(s *event.Scope) {
	if s == r.step {
		r.step = nil
	}
}

// Summed is told of some passes of a loop before they are decoded as one. Place moves a moment from where it was
// to the same place in that one pass.
func (r *Recorder) Summed(start, end int64, place func(int64) int64) {
	r.realFrom = max(r.realFrom, end)
	r.move(start, end, place)
}

// handOver passes on what the current step has of a gap, if that is long.
func (r *Recorder) handOver(start, end int64, after, before *event.Point) {
	long := &r.long
	long.Start, long.End, long.Scope, long.After, long.Before, long.Usual = max(start, r.realFrom), end, r.step, after, before, 0
	if r.step == nil {
		long.Scope = r.options.Process()
	} else if r.step.Start > long.Start {
		long.Start, long.After = r.step.Start, nil
	}
	if long.End-long.Start < LeastLong || long.Scope.Repeats > 0 {
		return
	}
	if after != nil {
		if gaps := pool.At(&r.gaps, after.Number); gaps.count >= leastForUsual {
			long.Usual = max(gaps.time/gaps.count, 1)
		}
	}
	r.options.Long(long)
}

// hottest names no function that ran for only a small part of the stretch. The thread then slept or waited for the most part.
func (r *Recorder) hottest() (event.Site, int64) {
	const leastShare = 10
	site, samples := r.hottestSinceCut()
	if (samples-1)*event.SamplePeriod*leastShare < r.long.End-r.long.Start { // any one sample may be chance
		return event.Site{}, 0
	}
	return site, samples
}

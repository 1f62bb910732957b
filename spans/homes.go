package spans

import "math"

const (
	ranksPerHome = 64
	// maxTraceBytes stays under the 5 MB that Tempo takes, with some to spare for resources.
	maxTraceBytes = 4_850_000
	rootBytes     = 1024
	// The library counts an application's spans in 20 bits.
	maxApplicationSpans = 1<<20 - 1
)

// Homes lets the ranks of a launch put their spans into the same traces without communicating. A span's home
// trace is the trace in which it belongs: that of its step, or outside steps the run's main trace. A span goes to
// an overflow trace only if its home trace is full. The library is told how the ids of home traces are made, so
// that omptel_get_traceparent can answer without asking the sidecar.
type Homes struct {
	SpanSeed, TraceSeed uint64
	// Process is the process span's trace.
	Process TraceID
	// OneHome says that Process is an outside parent's trace, which the steps stay in too.
	OneHome bool
	Sampled bool
	// SampleBelow is the sampler's threshold. As in the SDK's TraceIDRatioBased, a trace is kept
	// if the low 64 bits of its id, divided by two, are below the threshold.
	SampleBelow uint64
	// Home is this rank's quota for application spans in a home trace, and Outside in a trace
	// that omptel_set_parent names, which any rank may be writing to.
	Home, Outside Quota
}

// Quota is the part of a trace that one rank may fill.
type Quota struct {
	Spans, Bytes int
}

// layout says which traces this rank writes to, and how much of each it may fill.
type layout struct {
	Homes
	parent    SpanID // of the process span
	groupSize int
	// A trace cannot hold the roots of more ranks than this; the rest get homes of their own.
	outsideRanks          int
	home, outside, window space
	ranks                 int // that are traced
}

func newLayout(options *Options, ids *ids) layout {
	s := layout{groupSize: min(ranksPerHome, options.TraceSpans)}
	group := options.Rank / s.groupSize
	s.SpanSeed, s.TraceSeed = ids.process, ids.groupSeed(group)
	s.SampleBelow = uint64(math.Min(options.SampleRatio, 1) * (1 << 63))
	s.ranks = options.tracedRanks(0, options.Size)
	if options.Parent.Span != 0 {
		s.outsideRanks = options.TraceSpans
	}

	s.Process = nthTrace(s.TraceSeed, 0)
	sharers := options.tracedRanks(group*s.groupSize, (group+1)*s.groupSize)
	if s.OneHome = options.Rank < s.outsideRanks; s.OneHome {
		s.Process, sharers = options.Parent.Trace, options.tracedRanks(0, s.outsideRanks)
		s.parent = SpanID(options.Parent.Span)
	}
	s.Sampled = s.ratioKeeps(s.Process)
	if options.Parent.Span != 0 && options.ParentBased {
		s.Sampled = options.Parent.Sampled
	}
	s.home, s.Home = divide(options.TraceSpans, sharers)
	if options.StepsBySite { // the library knows no step's trace, so the sidecar routes application spans too
		s.home.spans, s.Home = s.home.spans+s.Home.Spans, Quota{}
	}
	inGroup := options.tracedRanks(group*s.groupSize, (group+1)*s.groupSize)
	s.window = space{spans: options.TraceSpans/inGroup - 1, bytes: partBytes/inGroup - rootBytes - maxPartLinks*linkBytes, attributeBytes: partAttributeBytes / inGroup}
	s.outside, s.Outside = divide(options.TraceSpans, s.ranks)
	return s
}

// divide gives the part of a trace that one rank may fill. Half of those spans are reserved for application spans.
func divide(traceSpans, ranks int) (space, Quota) {
	spans, bytes := traceSpans/ranks, maxTraceBytes/ranks-rootBytes
	application := Quota{Spans: min(spans/2, maxApplicationSpans), Bytes: max(bytes*3/8, 0)}
	own := space{spans: spans - application.Spans - 1, bytes: bytes - application.Bytes, attributeBytes: application.Bytes}
	// The library stops early, which leaves space for the attributes of the spans still open.
	application.Bytes = application.Bytes * 3 / 4
	return own, application
}

func (o *Options) tracedRanks(first, end int) int {
	count := 0
	for rank := first; rank < min(end, o.Size); rank++ {
		if o.Traces(rank) {
			count++
		}
	}
	return max(count, 1)
}

func (s *layout) ratioKeeps(trace TraceID) bool {
	_, low := trace.Halves()
	return low/2 < s.SampleBelow
}

// homeOfStep gives this rank's home trace in a step, and whether the sampler keeps it.
func (s *layout) homeOfStep(step uint64) (TraceID, bool) {
	if step == 0 || s.OneHome {
		return s.Process, s.Sampled
	}
	trace := nthTrace(s.TraceSeed, step)
	return trace, s.ratioKeeps(trace)
}

// space is what a trace can still take from this process.
type space struct {
	spans, bytes int
	// attributeBytes is kept for application spans, whose size is known only at their end.
	attributeBytes int
}

func (r *space) take(spans, bytes int) bool {
	if spans > r.spans || bytes > r.bytes {
		return false
	}
	r.spans -= spans
	r.bytes -= bytes
	return true
}

// spaces remembers the traces that were used lately: between one and two times maxSpaces.
type spaces struct {
	recent, older map[TraceID]space
}

const maxSpaces = 8192

func (r *spaces) get(trace TraceID, fresh space) space {
	if known, ok := r.recent[trace]; ok {
		return known
	}
	if known, ok := r.older[trace]; ok {
		return known
	}
	return fresh
}

// set says whether the trace is new.
func (r *spaces) set(trace TraceID, left space) bool {
	before := len(r.recent)
	if r.recent[trace] = left; len(r.recent) == before {
		return false
	}
	_, known := r.older[trace]
	if len(r.recent) == maxSpaces {
		clear(r.older)
		r.recent, r.older = r.older, r.recent
	}
	return !known
}

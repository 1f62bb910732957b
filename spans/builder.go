package spans

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/keep"
	"github.com/omptel/omptel/totals"
)

// minRankRate is the least that a rank gets of the launch's rate.
const minRankRate = 10

// Options describe the process, and how its spans are to be dealt out.
type Options struct {
	Sink Sink
	// Totals is given every event.
	Totals *totals.Table
	// ToFile says that the spans go to a trace file.
	ToFile bool
	// Notify takes a line for the user that holds for every rank.
	Notify func(line string)
	// Lost, if set, counts the spans that the Sink has lost. It is asked just before the last one.
	Lost func() int64
	// Profile, if set, gives the value of KeyProfile as it stands.
	Profile func(now int64) string
	// FoundSteps, if set, counts the steps that were found, of which the first have no scopes. It is 0 for other steps.
	FoundSteps func(now int64) int64

	Service string
	RunID   string
	// Launched says that Rank and Size come from a launcher. Otherwise they are 0 and 1.
	Launched   bool
	Rank, Size int
	// Traces says whether a rank is traced.
	Traces func(rank int) bool
	// Seed is random, and keeps this process's ids apart from all others'.
	Seed uint64

	// Parent is the process span's, or zero.
	Parent      event.Outside
	TraceState  string
	SampleRatio float64
	ParentBased bool

	// Rate is the launch's spans a second, or 0 for no limit.
	Rate float64
	// OutliersOnly sends only errors and outliers after the first spans, whatever the Rate.
	OutliersOnly bool
	// StepsBySite says that the sidecar numbers the steps, unknown to the library.
	StepsBySite bool
	// TraceSpans is at least 16.
	TraceSpans int
}

// Builder makes the spans of one process: through its dispatcher those of events, and itself those
// about the whole run. It is for one goroutine.
type Builder struct {
	dispatcher
	process *node
	// profiledAge is the process's when its profile was last sent.
	profiledAge int64
	// flushing says that the program has asked for the sums.
	flushing bool
}

// NewBuilder returns a Builder for one process.
func NewBuilder(options Options) *Builder {
	b := &Builder{dispatcher: dispatcher{options: options}}
	b.draft = draft{
		options: &b.options, ids: newIDs(options.RunID, options.Seed), names: names{known: map[nameParts]string{}},
		process: options.Service, death: "the process died", sentAllocations: map[uint64]spanRef{},
	}
	if options.Launched {
		b.SetRank(options.Rank)
	}
	layout := newLayout(&b.options, &b.draft.ids)
	b.router = router{
		options: &b.options, draft: &b.draft, layout: layout, contents: &b.contents, traces: 1,
		processSpace: layout.home, spaces: spaces{map[TraceID]space{}, map[TraceID]space{}},
	}
	b.nodes = nodes{layout: &b.router.layout, ids: &b.draft.ids}
	b.windows = windows{router: &b.router, open: map[uint64]*window{}}
	b.folder = folder{router: &b.router, totals: options.Totals, rate: options.Rate}
	if options.Rate > 0 && layout.ranks > 1 {
		b.folder.rate = max(options.Rate/float64(layout.ranks), minRankRate)
	}
	return b
}

// Homes gives what the library must know of the ids and quotas.
func (b *Builder) Homes() Homes { return b.router.layout.Homes }

// Start gives the process's scope, before any other event.
func (b *Builder) Start(process *event.Scope) {
	b.process, b.folder.start = b.nodes.of(process), process.Start
	b.chooser = keep.New(keep.Options{
		Rate: b.folder.rate, SlowOnly: b.options.OutliersOnly, HasPeers: b.router.layout.ranks > 1, Start: process.Start,
	})
}

// SetRank names the process span.
func (b *Builder) SetRank(rank int) { b.draft.process = fmt.Sprintf("rank %d", rank) }

// FoldEverything is for when the disk is nearly full.
func (b *Builder) FoldEverything(all bool) { b.chooser.Closed = all }

// DiedOf sets the status message of the spans inside which the process died.
func (b *Builder) DiedOf(cause string) { b.draft.death = cause }

// Flush implements event.Handler. The sums go at the first Tick at which their share of the rate allows.
func (b *Builder) Flush() { b.flushing = true }

// Tick sends the sums and closes traces when they are due, and says whether it sent the sums. It is to
// be called several times a second. Events that began before decoded have come, unless they are still open.
func (b *Builder) Tick(now, decoded int64) (summed bool) {
	b.windows.closeBefore(b.chooser.OldestWindow(decoded))
	if b.router.processSpace.spans < smallDraft && decoded-b.process.Start > keep.MinPeriod {
		b.chooser.JoinWindows(decoded) // once the trace of the first spans is full
	}
	if summed = b.flushing && b.folder.affords(now) || b.folder.isDue(now, b.chooser.Closed); summed {
		b.flushing = false
		b.folder.send(b.process, now)
	}
	b.tickProfile(now, summed)
	if part := &b.router.part; part.open && now-part.opened > maxPartAge {
		b.router.closePart()
	}
	return summed
}

// SendFindings sends findings as they stand now.
func (b *Builder) SendFindings(findings []analysis.Finding, now int64) {
	for i := 0; i < len(findings) && (b.process.sampled || b.router.spans > 0); i++ {
		b.contents.noteFinding(&findings[i])
		b.draft.finding(&findings[i], now)
		b.router.sendAside(b.process)
	}
}

// Finish sends the closing spans, and last the process span with these further attributes. A
// failure that is not empty becomes its status. It returns the trace of the contents, if the run has one.
func (b *Builder) Finish(leaks []analysis.Leak, peaks []uint64, more []Attribute, failure string) (first TraceID) {
	b.windows.closeBefore(math.MaxUint64)
	b.folder.send(b.process, b.process.End)
	for i := 0; i < len(leaks) && b.process.sampled; i++ {
		b.draft.leak(&leaks[i], b.process.End)
		b.router.sendAside(b.process)
	}
	more = append(more, b.lastProfile()...)
	b.router.closePart()
	if !b.process.sampled {
		return first
	}
	b.draft.death, b.process.Died = failure, failure != ""
	first = b.sendContents(leaks)
	closing := Span{Attributes: more}
	for device, peak := range peaks {
		closing.addNumber(fmt.Sprintf("%s.%d", KeyPeakBytes, device), peak)
	}
	closing.addNumber(KeyPeakBytes, slices.Max(append(peaks, 0)))
	if b.options.Lost != nil {
		closing.addNumber(KeyLostPrefix+"spans", uint64(b.options.Lost()))
	}
	closing.addInt(KeyTraces, int64(b.router.traces))
	closing.addInt(KeySpans, int64(b.router.spans+1))
	if b.options.FoundSteps != nil {
		b.steps = cmp.Or(b.options.FoundSteps(b.process.End), b.steps)
	}
	closing.addNumber(KeySteps, uint64(b.steps))
	closing.addNumber(KeyUnsampledSteps, uint64(b.unsampledSteps))
	closing.addNumber(KeyUnsampledCount, uint64(b.unsampled))
	b.router.window = nil
	b.router.sendScope(b.process, closing.Attributes)
	return first
}

func (b *Builder) sendContents(leaks []analysis.Leak) (trace TraceID) {
	rt, rank := &b.router, b.options.Rank
	several := rt.part.number > 0 || rt.traces >= manyTraces || !b.chooser.KeepsAll() && rt.traces > 1 || b.options.Size > rt.layout.groupSize
	size := min(contentsSpans, b.options.TraceSpans)
	limit, nth := size/2/rt.layout.ranks, b.options.tracedRanks(0, rank+1)
	if nth == 1 {
		limit = size / 2
	} else if nth <= b.options.TraceSpans/2 {
		limit = max(limit, 1)
	}
	if !several || limit == 0 {
		return trace
	}
	trace = b.draft.ids.contents()
	b.contents.draft(&b.draft, b.process, b.options.Totals, leaks, limit)
	rt.traces++
	rt.sendAt(position{trace: trace})
	return trace
}

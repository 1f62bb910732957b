package spans

import (
	"fmt"
	"slices"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

// Options describe the process, and how its spans are to be dealt out.
type Options struct {
	Sink Sink
	// Totals must be given each event just before the Builder is.
	Totals *totals.Table
	// ToFile says that the spans go to a trace file.
	ToFile bool
	// Notify takes a line for the user that holds for every rank.
	Notify func(line string)
	// Lost, if set, counts the spans that the Sink has lost. It is asked just before the last one.
	Lost func() int64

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
	// TraceSpans is at least 16.
	TraceSpans int
}

// Builder is the event.Handler that sends each event as spans, or leaves it to the sums. It is
// for one goroutine.
type Builder struct {
	options Options
	draft   draft
	nodes   nodes
	router  router
	budget  budget
	folder  folder
	process *node

	steps, unsampledSteps, unsampled int64
	announced                        [2]bool // folding, for the rate and for the disk
}

// NewBuilder returns a Builder for one process.
func NewBuilder(options Options) *Builder {
	b := &Builder{options: options}
	b.draft = draft{
		options: &b.options, ids: newIDs(options.RunID, options.Seed), names: names{known: map[nameParts]string{}},
		process: options.Service, death: "the process died", sentAllocations: map[uint64]spanRef{},
	}
	if options.Launched {
		b.SetRank(options.Rank)
	}
	shares := newShares(&b.options, &b.draft.ids)
	b.router = router{
		options: &b.options, draft: &b.draft, shares: shares, traces: 1,
		processSpace: shares.home, spaces: spaces{map[TraceID]space{}, map[TraceID]space{}},
	}
	b.nodes = nodes{shares: &b.router.shares, ids: &b.draft.ids}
	b.budget = newBudget(options.Rate, shares.ranks)
	b.folder = folder{router: &b.router, totals: options.Totals}
	return b
}

// Homes gives what the library must know of the ids and quotas.
func (b *Builder) Homes() Homes { return b.router.shares.Homes }

// Start gives the process's scope, before any other event.
func (b *Builder) Start(process *event.Scope) { b.process = b.nodes.of(process) }

// SetRank names the process span.
func (b *Builder) SetRank(rank int) { b.draft.process = fmt.Sprintf("rank %d", rank) }

// FoldEverything is for when the disk is nearly full.
func (b *Builder) FoldEverything(fold bool) { b.budget.closed = fold }

// DiedOf sets the status message of the spans inside which the process died.
func (b *Builder) DiedOf(cause string) { b.draft.death = cause }

// Region implements event.Handler.
func (b *Builder) Region(r *event.Region) {
	n := b.nodes.of(r.Scope)
	died := r.Died || len(r.Operations) > 0 && r.Operations[len(r.Operations)-1].Died
	if b.accepts(n, died) {
		b.options.Totals.MoveRegion(r, totals.Send)
		if n.sampled {
			b.draft.region(r, "")
			b.router.send(n)
			b.pay(len(b.draft.spans))
		}
	}
	b.draft.forgetFreed(r)
}

// Surplus implements event.Handler. Package totals has summed the operation up for its region.
func (b *Builder) Surplus(*event.Region, *event.Operation) {}

// Call implements event.Handler.
func (b *Builder) Call(c *event.Call) {
	n := b.nodes.of(c.Scope)
	if !b.accepts(n, c.Incomplete || c.Error != "") {
		return
	}
	if b.options.Totals.MoveCall(c, totals.Send); n.sampled {
		span := b.draft.call(c)
		b.draft.linkMessages(span, c, func(peer int) (TraceID, bool) { return b.router.homeOfPeer(peer, n) })
		at := b.router.route(n)
		if !at.home { // the send is unlikely to be at home either
			b.draft.listMessages(span, c)
		}
		b.router.sendAt(at)
		b.pay(1)
	}
}

// ScopeEnd implements event.Handler.
func (b *Builder) ScopeEnd(s *event.Scope) {
	n := b.nodes.end(s)
	if s.Kind == event.StepScope {
		if b.steps++; !n.sampled {
			b.unsampledSteps++
		}
	}
	if s.Kind != event.OutsideScope && b.accepts(n, n.routed || s.Shared || s.Incomplete) {
		if b.options.Totals.MoveScope(s, totals.Send); n.sampled {
			b.router.sendScope(n, nil)
			b.pay(0)
		}
	}
	b.nodes.spare.Put(n)
}

// accepts says whether the latest event stays out of the sums: it is sent whole, or the sampler drops it.
func (b *Builder) accepts(under *node, always bool) bool {
	if !under.sampled {
		b.unsampled++
		return true
	}
	if always || b.budget.admits(&b.options.Totals.Latest) {
		return true
	}
	if b.folder.since == 0 {
		b.folder.since = b.options.Totals.Latest.End
		b.announceFolding()
	}
	return false
}

// pay also pays for the enclosing scopes that the spans have brought with them.
func (b *Builder) pay(spans int) {
	b.budget.spend(spans + b.router.routedScopes)
	b.router.routedScopes = 0
}

func (b *Builder) announceFolding() {
	switch {
	case b.budget.closed && !b.announced[1]:
		b.announced[1] = true
		b.options.Notify("OMPTEL_DISK_LIMIT is nearly reached: further spans are folded into sums, and totals stay exact")
	case !b.budget.closed && !b.announced[0]:
		b.announced[0] = true
		b.options.Notify(fmt.Sprintf("more than %.4g spans a second: the rest are folded into sums, and totals stay exact "+
			"(OMPTEL_SPAN_RATE=unlimited sends every span)", b.budget.rate))
	}
}

// Tick sends the sums and closes the overflow trace when they are due, and says whether it sent
// the sums. It is to be called several times a second.
func (b *Builder) Tick(now int64) (summed bool) {
	if summed = b.folder.isDue(now, &b.budget); summed {
		b.SendSums()
	}
	if part := &b.router.part; part.open && now-part.opened > maxPartAge {
		b.router.closePart()
	}
	return summed
}

// SendSums sends all that is in no span yet.
func (b *Builder) SendSums() { b.folder.send(b.process) }

// SendFindings sends findings as they stand now.
func (b *Builder) SendFindings(findings []analysis.Finding, now int64) {
	for i := 0; i < len(findings) && (b.process.sampled || b.router.spans > 0); i++ {
		b.draft.finding(&findings[i], now)
		b.router.send(b.process)
	}
}

// Finish sends the closing spans, and last the process span with these further attributes. A
// failure that is not empty becomes its status.
func (b *Builder) Finish(leaks []analysis.Leak, peaks []uint64, more []Attribute, failure string) {
	b.SendSums()
	for i := 0; i < len(leaks) && b.process.sampled; i++ {
		b.draft.leak(&leaks[i], b.process.End)
		b.router.send(b.process)
	}
	b.router.closePart()
	if !b.process.sampled {
		return
	}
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
	closing.addNumber(KeySteps, uint64(b.steps))
	closing.addNumber(KeyUnsampledSteps, uint64(b.unsampledSteps))
	closing.addNumber(KeyUnsampledCount, uint64(b.unsampled))
	b.draft.death, b.process.Died = failure, failure != ""
	b.router.sendScope(b.process, closing.Attributes)
}

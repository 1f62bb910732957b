package spans

import (
	"cmp"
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
	// Profile, if set, gives the value of KeyProfile as it stands.
	Profile func(now int64) string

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

// Builder is the event.Handler that sends each event as spans, or leaves it to the sums. It is
// for one goroutine.
type Builder struct {
	options  Options
	draft    draft
	nodes    nodes
	router   router
	pacer    pacer
	contents contents
	folder   folder
	process  *node

	steps, unsampledSteps, unsampled int64
	profiledAge                      int64   // of the process, when its profile was last sent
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
		options: &b.options, draft: &b.draft, shares: shares, contents: &b.contents, traces: 1,
		processSpace: shares.home, spaces: spaces{map[TraceID]space{}, map[TraceID]space{}},
	}
	b.nodes = nodes{shares: &b.router.shares, ids: &b.draft.ids}
	b.pacer = pacer{budget: newBudget(&b.options, shares.ranks), release: b.release}
	b.pacer.chooser.budget, b.pacer.windows = &b.pacer.budget, newWindows(&b.pacer.budget, &b.router)
	b.folder = folder{router: &b.router, totals: options.Totals}
	return b
}

// Homes gives what the library must know of the ids and quotas.
func (b *Builder) Homes() Homes { return b.router.shares.Homes }

// Start gives the process's scope, before any other event.
func (b *Builder) Start(process *event.Scope) {
	b.process, b.pacer.windows.since, b.folder.start = b.nodes.of(process), process.Start, process.Start
}

// SetRank names the process span.
func (b *Builder) SetRank(rank int) { b.draft.process = fmt.Sprintf("rank %d", rank) }

// FoldEverything is for when the disk is nearly full.
func (b *Builder) FoldEverything(all bool) { b.pacer.budget.closed = all }

// DiedOf sets the status message of the spans inside which the process died.
func (b *Builder) DiedOf(cause string) { b.draft.death = cause }

// StepBegins must come before the step's events.
func (b *Builder) StepBegins(s *event.Scope) {
	n := b.nodes.of(s)
	if b.steps++; !n.sampled {
		b.unsampledSteps++
	}
	b.pacer.begin(n.step, s.Step, s.Start)
}

// Region implements event.Handler.
func (b *Builder) Region(r *event.Region) {
	n := b.nodes.of(r.Scope)
	died := r.Died || len(r.Operations) > 0 && r.Operations[len(r.Operations)-1].Died
	spans := len(r.Operations) + min(int(r.Kind), 1)
	if v := b.judge(n, spans, died); len(r.SurplusFreed) == 0 && n.step.holds(v, spans) {
		b.holdIn(n).addRegion(n, r, v)
	} else {
		b.region(n, r, v)
	}
}

func (b *Builder) region(n *node, r *event.Region, v verdict) {
	if b.takes(n, v) {
		b.options.Totals.MoveRegion(r, totals.Send)
	}
	if v >= sendAlone && n.sampled {
		b.draft.region(r, "")
		b.router.sendAt(b.router.route(n))
		if s := n.step; s != nil && r.Kind.IsRegion() && r.End-r.Start > s.longest.end-s.longest.start {
			span := &b.draft.spans[0]
			s.longest = landmark{span.Name, r.Start, r.End, spanRef{span.Trace, span.ID}}
		}
	}
	b.draft.forgetFreed(r)
}

// Surplus implements event.Handler. Package totals has summed the operation up for its region.
func (b *Builder) Surplus(*event.Region, *event.Operation) {}

// Call implements event.Handler.
func (b *Builder) Call(c *event.Call) {
	n := b.nodes.of(c.Scope)
	if v := b.judge(n, 1, c.Incomplete || c.Error != ""); n.step.holds(v, 1) {
		b.holdIn(n).addCall(n, c, v)
	} else {
		b.call(n, c, v)
	}
}

func (b *Builder) call(n *node, c *event.Call, v verdict) {
	if !b.takes(n, v) {
		return
	}
	if b.options.Totals.MoveCall(c, totals.Send); n.sampled {
		span := b.draft.call(c)
		b.draft.linkMessages(span, c, func(peer int) (TraceID, bool) {
			trace, linked := b.router.homeOfPeer(peer, n)
			// The send began before the call ended, but perhaps in the next window.
			return trace, linked && v == send && (b.router.window == nil || c.End < b.router.window.to)
		})
		at := b.router.route(n)
		if !at.home && b.router.window == nil { // the send is unlikely to be at home either
			b.draft.unlinkMessages(span, c)
		}
		b.draft.addMessageList(span)
		b.router.sendAt(at)
	}
}

// ScopeEnd implements event.Handler.
func (b *Builder) ScopeEnd(s *event.Scope) {
	n := b.nodes.end(s)
	if s.Kind == event.OutsideScope {
		b.nodes.spare.Put(n)
		return
	}
	v := b.judge(n, 1, n.routed || s.Shared || s.Incomplete)
	// What is held under a scope needs its node, and so does the pacer a step's.
	if n.step.holds(v, 1) || n.step != nil && n.step.fate == undecided && (n.holds || s.Kind == event.StepScope) {
		b.holdIn(n).addScopeEnd(n, v)
	} else {
		b.scopeEnd(n, v)
	}
}

func (b *Builder) scopeEnd(n *node, v verdict) {
	if n.routed {
		v = send
	}
	sent := b.takes(n.parent, v)
	if sent {
		b.options.Totals.MoveScope(n.Scope, totals.Send)
	}
	if sent && n.sampled {
		b.router.sendScope(n, nil)
	}
	if n.Kind == event.StepScope && n.sampled {
		b.contents.noteStep(n, sent)
	}
	b.nodes.spare.Put(n)
}

// judge decides on the event that package totals has just added, and sets the router's window.
func (b *Builder) judge(under *node, spans int, always bool) (v verdict) {
	if !under.sampled {
		b.unsampled++
		return send // to nowhere, and so not to the sums
	}
	v, b.router.window = b.pacer.judge(under, &b.options.Totals.Latest, spans)
	if always {
		v = max(v, sendAlone)
	}
	if v < send && b.folder.since == 0 {
		b.folder.since = b.options.Totals.Latest.End
	}
	return v
}

// takes says whether the event stays out of the sums.
func (b *Builder) takes(under *node, v verdict) bool {
	if v < sendAlone {
		under.thin()
		b.announceFolding()
	}
	return v >= sendAlone
}

func (b *Builder) holdIn(n *node) *held {
	for above := n; above != nil && !above.holds; above = above.parent {
		above.holds = true
	}
	h := n.step.held
	h.since = cmp.Or(h.since, b.options.Totals.Latest.End)
	return h
}

// release passes on the events of a step whose fate has been decided.
func (b *Builder) release(s *step) {
	h := s.held
	b.router.window = nil
	for i := range h.events {
		e := &h.events[i]
		v := e.verdict
		if s.fate == kept && !b.pacer.budget.closed {
			v = send
		}
		switch r, c := h.unpack(e); {
		case r != nil:
			b.region(e.node, r, v)
		case c != nil:
			b.call(e.node, c, v)
		default:
			b.scopeEnd(e.node, v)
		}
	}
}

func (b *Builder) announceFolding() {
	switch budget := &b.pacer.budget; {
	case budget.closed && !b.announced[1]:
		b.announced[1] = true
		b.options.Notify("OMPTEL_DISK_LIMIT is nearly reached: further spans are folded into sums, and totals stay exact")
	case !budget.closed && !b.announced[0] && !budget.outliersOnly:
		b.announced[0] = true
		b.options.Notify(fmt.Sprintf("more than %.4g spans a second: the rest are folded into sums, and totals stay exact "+
			"(OMPTEL_SPAN_RATE=unlimited sends every span)", budget.rate))
	}
}

// Tick sends the sums and closes the overflow trace when they are due, and says whether it sent
// the sums. It is to be called several times a second.
func (b *Builder) Tick(now int64) (summed bool) {
	b.pacer.tick(now)
	if home := &b.router.processSpace; b.pacer.windows.shared && b.options.Rate > 0 && !b.pacer.stepping &&
		home.spans < smallDraft && now-b.process.Start > minPeriod {
		b.pacer.windowed = true // a quiet rank joins the busy ones once its home is full
	}
	if summed = b.folder.isDue(now, &b.pacer.budget); summed {
		if b.options.ToFile {
			b.pacer.giveUpBefore(now - fileInterval/2)
		}
		b.SendSums()
	}
	b.tickProfile(now, summed)
	if part := &b.router.part; part.open && now-part.opened > maxPartAge {
		b.router.closePart()
	}
	return summed
}

// SendSums sends all that is in no span yet, and not held back.
func (b *Builder) SendSums() {
	b.pacer.eachHeld(func(h *held) { h.move(b.options.Totals, totals.Send) })
	b.folder.send(b.process)
	b.pacer.eachHeld(func(h *held) {
		h.move(b.options.Totals, totals.Recall)
		b.folder.since = cmp.Or(b.folder.since, h.since)
	})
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
	b.pacer.decideBoth(kept)
	b.pacer.windows.close()
	b.SendSums()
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
	closing.addNumber(KeySteps, uint64(b.steps))
	closing.addNumber(KeyUnsampledSteps, uint64(b.unsampledSteps))
	closing.addNumber(KeyUnsampledCount, uint64(b.unsampled))
	b.router.window = nil
	b.router.sendScope(b.process, closing.Attributes)
	return first
}

func (b *Builder) sendContents(leaks []analysis.Leak) (trace TraceID) {
	rt, rank := &b.router, b.options.Rank
	several := rt.part.number > 0 || rt.traces >= manyTraces || !b.pacer.budget.isFree() && rt.traces > 1 || b.options.Size > rt.shares.groupSize
	size := min(contentsSpans, b.options.TraceSpans)
	limit, nth := size/2/rt.shares.ranks, b.options.tracedRanks(0, rank+1)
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

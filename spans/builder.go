package spans

import (
	"fmt"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

// Options describe the process, and how its spans are to be dealt out.
type Options struct {
	Sink Sink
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

// Builder is the event.Handler that makes spans. It is for one goroutine.
type Builder struct {
	options     Options
	processName string
	ids         ids
	shares      shares
	names       names
	draft       draft

	scopes      []*scopeState // by slot
	process     *event.Scope
	processRoom room
	rooms       rooms
	part        part
	root        Span
	allocations map[uint64]spanRef // the alloc spans that were sent, until their delete

	budget  budget
	folds   folds
	surplus []totals.Sums // by region slot
	death   string
}

// NewBuilder returns a Builder for one process.
func NewBuilder(options Options) *Builder {
	b := &Builder{
		options: options, processName: options.Service,
		ids:         newIDs(options.RunID, options.Seed),
		names:       names{known: map[nameParts]string{}},
		rooms:       rooms{map[TraceID]room{}, map[TraceID]room{}},
		allocations: map[uint64]spanRef{},
		folds:       newFolds(),
		death:       "the process died",
	}
	if options.Launched {
		b.processName = fmt.Sprintf("rank %d", options.Rank)
	}
	b.shares = newShares(&b.options, &b.ids)
	b.processRoom = b.shares.home
	b.budget = newBudget(options.Rate, b.shares.ranks)
	return b
}

// Homes gives what the library must know of the ids and quotas.
func (b *Builder) Homes() Homes { return b.shares.Homes }

// Start gives the process's scope, before any other event.
func (b *Builder) Start(process *event.Scope) { b.process = process }

// FoldEverything is for when the disk is nearly full.
func (b *Builder) FoldEverything(fold bool) { b.budget.closed = fold }

// Tick sends the folds and closes the overflow trace when they are due. It is to be called
// several times a second.
func (b *Builder) Tick(now int64) {
	if b.foldsAreDue(now) {
		b.sendFolds()
	}
	if b.part.open && now-b.part.opened > maxPartAge {
		b.closePart()
	}
}

// DiedOf sets the status message of the spans inside which the process died.
func (b *Builder) DiedOf(cause string) { b.death = cause }

// Finish sends the closing spans, and last the process span with these further attributes. A
// failure that is not empty becomes its status.
func (b *Builder) Finish(leaks []analysis.Leak, peaks []uint64, more []Attribute, failure string) {
	b.sendFolds()
	for i := range leaks {
		b.sendLeak(&leaks[i])
	}
	b.closePart()

	var highest uint64
	for device, peak := range peaks {
		if highest = max(highest, peak); peak > 0 {
			more = append(more, Int(fmt.Sprintf("%s.%d", KeyPeakBytes, device), int64(peak)))
		}
	}
	if highest > 0 {
		more = append(more, Int(KeyPeakBytes, int64(highest)))
	}
	if b.options.Lost != nil {
		if lost := b.options.Lost(); lost > 0 {
			more = append(more, Int(KeyLostPrefix+"spans", lost))
		}
	}
	if b.shares.Sampled {
		b.death, b.process.Died = failure, failure != ""
		b.sendScope(b.process, more)
	}
}

func (b *Builder) sendLeak(leak *analysis.Leak) {
	if !b.shares.Sampled {
		return
	}
	b.draft.reset()
	name := "never freed"
	if leak.Origin.Variable != "" {
		name += ": " + leak.Origin.Variable
	}
	span := b.addSpan(name, 0, &event.Timing{Start: b.process.End - 1, End: b.process.End})
	span.addText(KeyRole, RoleLeak)
	span.addInt(KeyLeakCount, leak.Count)
	span.addInt(KeyLeakBytes, leak.Bytes)
	span.addText(KeyVariable, leak.Origin.Variable)
	span.addDevice(KeyDeviceNum, leak.Device)
	span.addInferred(span.addSite(leak.Origin.Site))
	b.sendDraft(b.place(b.process))
}

// Package exporter takes finished spans to an OTLP collector, to a file, or to both. It knows
// nothing of OpenMP.
//
// The caller's goroutine encodes spans into batches. One more goroutine, the router, does all
// work on disk and starts the uploads. So the caller may wait for the disk, for a bounded time,
// but never for the network: what the collector cannot take at once waits in memory, then in a
// scratch file, then in the spool.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package exporter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/omptel/omptel/internal/awake"
	"github.com/omptel/omptel/spans"
)

// Options says where spans go.
type Options struct {
	// Collector may be nil, and File empty. With neither, spans go to the spool.
	Collector *Collector
	File      string
	SpoolDir  string
	// DiskLimit bounds the bytes written to the file and held in the spool, together.
	DiskLimit int64

	// PID is that of the traced process.
	PID      int
	Resource []spans.Attribute
	// Version is that of the instrumentation scope.
	Version string
	Limits  Limits

	// BatchDelay is the longest that a span waits for others.
	BatchDelay time.Duration
	// BatchSpans is the most spans in a request. Zero leaves that to their size.
	BatchSpans int

	// Notify prints one line. It must be safe for concurrent use.
	Notify func(line string)
	// EndpointFlag, if set, goes into the command that the user is given for sending the spool.
	EndpointFlag string
	// Quiet leaves the notice that the collector is down to another process.
	Quiet bool
	// Launch is shared by the processes that need say only once, between them, that they have
	// left spans in a spool folder. It is empty for a process on its own.
	Launch string
}

const (
	// batchBytes keeps a batch in the processor's cache, and far under the servers' 4 MiB.
	batchBytes = 512 << 10
	// diskPatience is how long the caller waits for the router before spans are dropped.
	diskPatience = 5 * time.Second
	// closeGrace is how long a slow disk may hold Close past its deadline.
	closeGrace = 30 * time.Second
)

// Exporter is a spans.Sink. All its methods must be called from one goroutine.
type Exporter struct {
	options   Options
	batchSize int
	identity  *identity

	encoded []byte
	count   int
	newest  int // where the last span begins
	stage   stage
	due     time.Time // when the open batch must go; zero until a Tick has seen it

	orders  chan<- order
	buffers bufferPool
	ledger  *ledger
	stalled bool
	dropped int64
}

// identity is what Identify can change. An empty file leaves the trace file's name as it is.
type identity struct {
	resource []spans.Attribute
	file     string
}

// order is one message to the router.
type order struct {
	identity *identity
	// batch has no spans if there is none.
	batch batch
	// deadline, if set, makes this the last order.
	deadline time.Time
	// done, if set, is closed when the order has been carried out.
	done chan struct{}
}

// New starts an exporter, which begins to connect in the background.
func New(options Options) *Exporter {
	orders := make(chan order, 4)
	e := &Exporter{
		options: options,
		// Small batches let a small limit be approached in small steps.
		batchSize: int(min(max(options.DiskLimit/64, 2<<10), batchBytes)),
		identity:  &identity{resource: options.Resource},
		orders:    orders,
		buffers:   make(bufferPool, 16),
		ledger:    &ledger{limit: options.DiskLimit},
	}
	e.ledger.inUse.Store(options.File != "" || options.Collector == nil)
	go func(first *identity) { newRouter(options, first, e.ledger, e.buffers).run(orders) }(e.identity)
	return e
}

// Identify is for a process that learns in mid-run who it is. The attributes join the resource of
// all spans not yet sent or written, and the trace file, if there is one, moves to the new path.
func (e *Exporter) Identify(file string, attributes ...spans.Attribute) {
	kept := slices.DeleteFunc(slices.Clone(e.identity.resource), func(old spans.Attribute) bool {
		return slices.ContainsFunc(attributes, func(a spans.Attribute) bool { return a.Key == old.Key })
	})
	e.identity = &identity{append(kept, attributes...), file}
	select {
	case e.orders <- order{identity: e.identity}:
	default: // the next order has it too
	}
}

// Add encodes a span. It allocates nothing, once warm.
func (e *Exporter) Add(span *spans.Span) {
	// A full batch goes only now, so that Close still has the last span.
	if e.full() {
		e.submit(order{})
	}
	e.newest = len(e.encoded)
	e.encoded = appendSpan(e.encoded, span, &e.options.Limits)
	e.count++
}

func (e *Exporter) full() bool {
	return len(e.encoded) >= e.batchSize || e.count > 0 && e.count == e.options.BatchSpans
}

// Tick sends the open batch if its delay is over. Call it several times a second.
func (e *Exporter) Tick(now time.Time) {
	if e.count == 0 {
		return
	}
	if e.due.IsZero() {
		e.due = now.Add(e.options.BatchDelay)
	}
	if e.full() || !now.Before(e.due) {
		e.submit(order{})
	}
}

// NearDiskLimit reports that the caller should make as few spans as it can.
func (e *Exporter) NearDiskLimit() bool { return e.ledger.near(len(e.encoded)) }

// Finishing says that the spans to come close the run. They may use the space kept for them
// under the disk limit.
func (e *Exporter) Finishing() {
	e.settle()
	e.stage = finishing
}

// Lost counts the spans that will never reach the file, or the collector if that lacks more.
// After Finishing it first waits for the disk, so that the count is fit for the last span.
func (e *Exporter) Lost() int64 {
	if e.stage == finishing {
		e.settle()
	}
	return e.dropped + max(e.ledger.lostFromFile.Load(), e.ledger.lostFromCollector.Load())
}

// FilePath is where the trace file is after Close. It is empty if there is none.
func (e *Exporter) FilePath() string {
	if path := e.ledger.filePath.Load(); path != nil {
		return *path
	}
	return e.options.File
}

// Close waits for the collector until the deadline at most, and spools the rest. It then says
// where those spans are, and how many were lost. The deadline is on the clock of package awake.
func (e *Exporter) Close(deadline time.Time) {
	if e.count > 1 && e.ledger.inUse.Load() {
		// The last span counts what was lost, so it must fit even if the others do not.
		final := slices.Clone(e.encoded[e.newest:])
		e.encoded, e.count = e.encoded[:e.newest], e.count-1
		e.submit(order{})
		e.encoded, e.count = final, 1
	}
	e.stage = last
	done := make(chan struct{})
	now := awake.Now()
	if deadline.Before(now) {
		deadline = now
	}
	if !e.submit(order{deadline: deadline, done: done}) || !await(done, deadline.Sub(now)+closeGrace) {
		e.options.Notify(fmt.Sprintf("the disk does not answer: at least %s lost", spansAre(e.dropped+e.ledger.waitingSpans.Load())))
	} else if e.dropped > 0 {
		e.options.Notify(fmt.Sprintf("%s lost: the disk did not answer for %v", spansAre(e.dropped), diskPatience))
	}
}

// settle waits until the spans so far are written, if they are going to disk at all.
func (e *Exporter) settle() {
	if done := make(chan struct{}); e.ledger.inUse.Load() && e.submit(order{done: done}) {
		e.stalled = !await(done, diskPatience)
	}
}

// submit gives the router the order, with the open batch. If the router is stuck on the disk,
// it waits once, and then drops batches until the router moves again.
func (e *Exporter) submit(o order) bool {
	o.identity = e.identity
	size, count := len(e.encoded), e.count
	if count > 0 {
		o.batch = batch{encoded: e.encoded, size: size, spans: count, stage: e.stage}
		e.encoded, e.count, e.due = e.buffers.get(size), 0, time.Time{}
	}
	e.ledger.wait(size, count)
	select {
	case e.orders <- o:
		e.stalled = false
		return true
	default:
	}
	if !e.stalled {
		patience, cancel := awake.WithTimeout(context.Background(), diskPatience)
		defer cancel()
		select {
		case e.orders <- o:
			return true
		case <-patience.Done():
			e.stalled = true
		}
	}
	e.ledger.wait(-size, -count)
	e.dropped += int64(count)
	return false
}

func await(done <-chan struct{}, timeout time.Duration) bool {
	patience, cancel := awake.WithTimeout(context.Background(), timeout)
	defer cancel()
	select {
	case <-done:
		return true
	case <-patience.Done():
		return false
	}
}

// batch is a run of encoded spans on its way.
type batch struct {
	encoded     []byte // nil while the batch is in the backlog's file
	slot        int    // its place there
	size, spans int
	stage       stage
}

// bufferPool keeps its buffers through garbage collections, unlike a sync.Pool.
type bufferPool chan []byte

// get returns an empty buffer. A new one has room for a little more than the size.
func (p bufferPool) get(size int) []byte {
	select {
	case buffer := <-p:
		return buffer[:0]
	default:
		return make([]byte, 0, size+size/32+1024)
	}
}

func (p bufferPool) put(buffer []byte) {
	select {
	case p <- buffer:
	default:
	}
}

package exporter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/spans"
)

// Options is the settings, and the process whose spans are exported.
type Options struct {
	config.Config
	PID                int
	ResourceAttributes []spans.Attribute
	// Version is that of the instrumentation scope.
	Version string
	// Notify prints one line, and is not called for those that OMPTEL_LOG leaves out. It must be safe for concurrent use.
	Notify func(line string)
}

const (
	// batchBytes keeps a batch in the processor's cache, and far under the servers' 4 MiB.
	batchBytes = 512 << 10
	// smallBatchBytes is for a process that sends few spans.
	smallBatchBytes = 64 << 10
	// bufferPatience is how long a burst of spans waits for a buffer to come back before it makes another.
	bufferPatience = 5 * time.Millisecond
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
	// made counts the buffers that were made since the last wait in vain.
	made     int
	patience *time.Timer
	ledger   *ledger
	stalled  bool
	dropped  int64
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
	// done, if set, is called when the order has been carried out.
	done func()
}

// New starts an exporter, which begins to connect in the background.
func New(options Options) *Exporter {
	if options.Log == config.LogOff {
		options.Notify = func(string) {}
	}
	largest, buffers := int64(batchBytes), 16
	if options.SendsLittle() {
		largest, buffers = smallBatchBytes, maxUploads+2
	}
	orders := make(chan order, 4)
	e := &Exporter{
		options: options,
		// Small batches let a small limit be approached in small steps.
		batchSize: int(min(max(options.DiskLimit/64, 2<<10), largest)),
		identity:  &identity{resource: options.ResourceAttributes},
		orders:    orders,
		buffers:   make(bufferPool, buffers),
		patience:  time.NewTimer(bufferPatience),
		ledger:    &ledger{limit: options.DiskLimit},
	}
	e.ledger.filePath.Store(&options.File)
	e.ledger.inUse.Store(options.File != "" || options.Collector == nil)
	orders <- order{identity: e.identity}
	go func() { newRouter(options, e.ledger, e.buffers).run(orders) }()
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
	if e.options.NoSpans { // an outside parent can overrule the sampler
		return
	}
	// A full batch is submitted by the next span, so that Close can set the last one apart.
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

// Flush sends the open batch without waiting for its delay.
func (e *Exporter) Flush() {
	if e.count > 0 {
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
func (e *Exporter) FilePath() string { return *e.ledger.filePath.Load() }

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
	if !e.carryOut(order{deadline: deadline}, max(deadline.Sub(awake.Now()), 0)+closeGrace) {
		e.options.Notify(fmt.Sprintf("the disk does not answer: at least %s lost", spansAre(e.dropped+e.ledger.waitingSpans.Load())))
	} else if e.dropped > 0 {
		e.options.Notify(fmt.Sprintf("%s lost: the disk did not answer for %v", spansAre(e.dropped), diskPatience))
	}
}

// settle waits until the spans so far are written, if they are going to disk at all.
func (e *Exporter) settle() {
	if e.ledger.inUse.Load() {
		e.stalled = !e.carryOut(order{}, diskPatience)
	}
}

// submit gives the router the order, with the open batch. If the router is stuck on the disk,
// it waits once, and then drops batches until the router moves again.
func (e *Exporter) submit(o order) bool {
	o.identity = e.identity
	size, count := len(e.encoded), e.count
	if count > 0 {
		o.batch = batch{encoded: e.encoded, spans: count, stage: e.stage}
		e.encoded, e.count, e.due = e.nextBuffer(size), 0, time.Time{}
	}
	e.ledger.wait(size, count)
	if len(e.orders) < cap(e.orders) { // no other goroutine can fill it
		e.orders <- o
		e.stalled = false
		return true
	}
	for giveUp := awake.Now().Add(diskPatience); !e.stalled; e.stalled = !awake.Now().Before(giveUp) {
		select {
		case e.orders <- o:
			return true
		case <-time.After(giveUp.Sub(awake.Now())):
		}
	}
	e.ledger.wait(-size, -count)
	e.dropped += int64(count)
	return false
}

// nextBuffer returns an empty buffer. A new one is a little larger than the size. New memory costs more than
// the spans that fill it, so after each poolful of new buffers it waits briefly for one to come back.
func (e *Exporter) nextBuffer(size int) []byte {
	if len(e.buffers) > 0 { // no other goroutine takes from it
		return (<-e.buffers)[:0]
	}
	if e.made == cap(e.buffers) {
		e.patience.Reset(bufferPatience)
		defer e.patience.Stop()
		select {
		case buffer := <-e.buffers:
			return buffer[:0]
		case <-e.patience.C:
			e.made = 0
		}
	}
	e.made++
	return make([]byte, 0, size+size/32+1024)
}

// carryOut submits an order, and reports whether the router has carried it out in time.
func (e *Exporter) carryOut(o order, timeout time.Duration) bool {
	var done context.Context
	if done, o.done = context.WithCancel(context.Background()); !e.submit(o) {
		return false
	}
	wait, cancel := awake.WithTimeout(done, timeout)
	defer cancel()
	<-wait.Done()
	return done.Err() != nil
}

// batch is a run of encoded spans on its way.
type batch struct {
	encoded []byte
	spans   int
	stage   stage
}

// bufferPool keeps its buffers through garbage collections, unlike a sync.Pool.
type bufferPool chan []byte

func (p bufferPool) put(buffer []byte) {
	select {
	case p <- buffer:
	default:
	}
}

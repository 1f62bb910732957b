package exporter

import (
	"context"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/spans"
)

const (
	maxUploads = 4
	// spoolRate is a low guess at the encoded bytes a second that can be moved to the spool.
	spoolRate = 150 << 20
	// quickUpload is about the CPU time that it takes to write maxUploads batches to the spool and
	// to read them back. If a collector answers sooner than this, waiting for it is the cheaper way.
	quickUpload = 100 * time.Millisecond
)

// router decides where each batch goes, and owns every file.
type router struct {
	options Options
	ledger  *ledger
	buffers bufferPool
	notices notices

	identity *identity
	resource []byte // the field of ResourceSpans
	lines    *lineWriter
	file     *traceFile // nil without one
	spool    spool
	// spoolFails keeps batches in the backlog, where they still have a chance.
	spoolFails bool
	backlog    backlog

	client *client // nil without a collector
	health health
	// quick says that the last upload was accepted within quickUpload.
	quick   bool
	uploads []*upload
	// Each uploader goroutine takes from jobs and gives to results.
	jobs, results chan *upload
	uploaders     int
	// cutoff is zero until Close. Then it is when to stop waiting for the collector.
	cutoff time.Time
}

// upload is one attempt at a batch or, if that is nil, at a line of the spool.
type upload struct {
	batch *batch
	line  spoolLine
	// text is the line, and resource the batch's.
	text, resource []byte
	began          time.Time
	outcome        outcome
}

func newRouter(options Options, ledger *ledger, buffers bufferPool) *router {
	r := &router{
		options: options,
		ledger:  ledger,
		buffers: buffers,
		notices: notices{Options: options, ledger: ledger, began: time.Now()},
		jobs:    make(chan *upload, maxUploads),
		results: make(chan *upload, maxUploads),
	}
	r.spool = spool{dir: options.SpoolDir, off: options.NoSpool, ledger: ledger, notices: &r.notices}
	if options.Collector != nil {
		r.client = newClient(options.Collector, options.SendsLittle())
		// Protobuf builds its tables at the first request. A short program would wait for that at its exit.
		proto.Size(&coltracepb.ExportTraceServiceRequest{ResourceSpans: wrapEncoded(nil, "", nil)})
		proto.Size(&coltracepb.ExportTraceServiceResponse{})
	}
	if options.File != "" {
		r.file = &traceFile{wanted: options.File, path: options.File, pid: options.PID, ledger: ledger, notices: &r.notices}
		_ = r.file.reopen() // claims the name now; the first write meets the same error
	}
	return r
}

func (r *router) assume(id *identity) {
	resource := appendAttributes(nil, tagResourceAttributes, id.resource, math.MaxInt)
	r.identity = id
	r.resource = protowire.AppendBytes([]byte{tagResource}, resource)
	r.lines = newLineWriter(resource, r.options.Version)
	if r.file != nil && id.file != "" {
		r.file.rename(id.file)
	}
}

func (r *router) run(orders <-chan order) {
	var closed func()
	ctx, cancelUploads := context.WithCancel(context.Background())
	timer := time.NewTimer(0)
	for now := awake.Now(); !r.finished(now); now = awake.Now() {
		r.startUploads(ctx, now)
		if len(orders) == 0 && r.mustSpool(now) {
			r.spoolOldest()
		}
		r.publish(now)
		timer.Reset(r.idleTime(now))
		select {
		case o := <-orders:
			r.obey(ctx, o)
			if !o.deadline.IsZero() {
				closed = o.done
			}
		case u := <-r.results:
			r.conclude(u)
		case <-timer.C:
		}
	}
	cancelUploads()
	r.shutDown()
	closed()
}

func (r *router) obey(ctx context.Context, o order) {
	now := awake.Now()
	r.notices.closing = r.notices.closing || o.done != nil
	if o.identity != r.identity {
		r.assume(o.identity)
	}
	if b := o.batch; b.spans > 0 {
		r.route(ctx, &b)
		r.publish(now)
		r.ledger.wait(-len(b.encoded), -b.spans)
	}
	if !o.deadline.IsZero() {
		// Leave time to spool the uploads that are cut short, and to say so.
		r.cutoff = o.deadline.Add(-min(max(o.deadline.Sub(now), 0)/4, 200*time.Millisecond))
		r.health.hurry(now)
	} else if o.done != nil {
		for r.mustSpool(now) {
			r.spoolOldest()
		}
		o.done()
	}
}

// route takes a new batch.
func (r *router) route(ctx context.Context, b *batch) {
	if r.file != nil {
		r.lines.convert(b.encoded)
		if err := r.file.write(r.lines.text, b.spans, b.stage); err != nil {
			r.notices.fileFailed(r.file.path, b.spans, err)
		}
	}
	switch {
	case r.client == nil && r.file != nil:
		r.buffers.put(b.encoded)
	case r.client == nil, !r.enqueue(ctx, b):
		r.spoolOrLose(b, r.client != nil)
	}
}

// enqueue puts a batch in the backlog, or returns false if that is full and the collector is not quick.
func (r *router) enqueue(ctx context.Context, b *batch) bool {
	for !r.backlog.push(b) {
		if !r.quick || len(r.uploads) == 0 {
			return false
		}
		select {
		case u := <-r.results:
			r.conclude(u)
			r.startUploads(ctx, awake.Now())
		case <-time.After(r.uploads[0].began.Add(quickUpload).Sub(awake.Now())):
			r.quick = false
		}
	}
	return true
}

// publish tells the caller's goroutine whether spans go to disk, and how many are about to.
func (r *router) publish(now time.Time) {
	var toSpool int
	down := r.health.down(now)
	if down {
		toSpool = r.backlog.bytes
	}
	r.ledger.toSpoolBytes.Store(int64(toSpool))
	r.ledger.inUse.Store(down || r.file != nil || r.client == nil || len(r.spool.segments) > 0)
}

// mustSpool reports whether the backlog should move to the spool: because the collector is
// down, or because spooling it will take all the time that is left at exit.
func (r *router) mustSpool(now time.Time) bool {
	if len(r.backlog.batches) == 0 || r.spoolFails {
		return false
	}
	if r.cutoff.IsZero() {
		return r.health.down(now)
	}
	return r.cutoff.Sub(now).Seconds() < float64(r.backlog.bytes)/spoolRate
}

func (r *router) spoolOldest() {
	if b := r.backlog.pop(); r.spoolBatch(b, true) != nil {
		r.backlog.putBack(b)
	}
}

func (r *router) spoolOrLose(b *batch, tryAgain bool) {
	if err := r.spoolBatch(b, tryAgain); err != nil {
		r.notices.spoolFailed(b.spans, err)
		r.buffers.put(b.encoded)
	}
}

func (r *router) spoolBatch(b *batch, tryAgain bool) error {
	if !r.spool.off {
		r.lines.convert(b.encoded)
	}
	err := r.spool.write(r.lines, b.stage, tryAgain)
	if r.spoolFails = err != nil; r.spoolFails {
		return err
	}
	r.buffers.put(b.encoded)
	r.notices.spooling()
	return nil
}

func (r *router) hasUnsent() bool { return len(r.backlog.batches)+len(r.spool.unsent) > 0 }

// startUploads takes the backlog before the spool, whose spans are safe where they are.
func (r *router) startUploads(ctx context.Context, now time.Time) {
	for r.hasUnsent() && len(r.uploads) < r.health.uploadsAllowed(now) {
		u := &upload{began: now, resource: r.resource}
		if len(r.backlog.batches) == 0 {
			var err error
			if u.line, u.text, err = r.spool.takeUnsent(); err != nil {
				r.notices.observe(unreadable)
				continue
			}
		} else {
			u.batch = r.backlog.pop()
		}
		r.uploads = append(r.uploads, u)
		if r.uploaders < len(r.uploads) {
			r.uploaders++
			go r.runUploader(ctx)
		}
		r.jobs <- u
	}
}

// runUploader lasts for many uploads, since growing a new goroutine's stack costs as much as a request.
func (r *router) runUploader(ctx context.Context) {
	for u := range r.jobs {
		u.outcome = r.attempt(ctx, u)
		r.results <- u
	}
}

var unreadable = outcome{verdict: refused, cause: "the spool cannot be read back"}

// attempt runs on a goroutine of its own, and reads only what never changes.
func (r *router) attempt(ctx context.Context, u *upload) outcome {
	if u.batch == nil {
		traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(u.text)
		if err != nil {
			return unreadable
		}
		return r.client.uploadTraces(ctx, traces)
	}
	return r.client.upload(ctx, request{spans: wrapEncoded(u.resource, r.options.Version, u.batch.encoded)})
}

// wrapEncoded makes a request of fields that are already encoded. They ride through the OTLP client as unknown ones.
func wrapEncoded(resourceField []byte, version string, spanFields []byte) []*tracepb.ResourceSpans {
	scope := &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: spans.ScopeName, Version: version}}
	scope.ProtoReflect().SetUnknown(spanFields)
	resource := &tracepb.ResourceSpans{ScopeSpans: []*tracepb.ScopeSpans{scope}}
	resource.ProtoReflect().SetUnknown(resourceField)
	return []*tracepb.ResourceSpans{resource}
}

func (r *router) conclude(u *upload) {
	r.uploads = slices.DeleteFunc(r.uploads, func(other *upload) bool { return other == u })
	if u.batch != nil {
		u.outcome.rejected = min(u.outcome.rejected, u.batch.spans)
	}
	now := awake.Now()
	r.quick = u.outcome.verdict == accepted && now.Sub(u.began) < quickUpload
	r.health.observe(u.outcome, u.began, now)
	r.notices.observe(u.outcome)
	switch verdict := u.outcome.verdict; {
	case verdict == accepted && u.batch != nil:
		r.buffers.put(u.batch.encoded)
	case verdict == accepted:
		r.spool.markSent(u.line)
		r.spoolFails = false
	case verdict == refused && u.batch != nil:
		// Kept for omptel send: the fault may be a wrong token or port, which the user can mend.
		r.spoolOrLose(u.batch, false)
	case verdict == refused:
	case u.batch != nil:
		r.backlog.putBack(u.batch)
	default:
		r.spool.unsent = slices.Insert(r.spool.unsent, 0, u.line)
	}
}

// idleTime is how long the router may sleep, unless an order or a result wakes it.
func (r *router) idleTime(now time.Time) time.Duration {
	switch {
	case r.mustSpool(now):
		return 0
	case !r.cutoff.IsZero():
		return 10 * time.Millisecond
	case len(r.backlog.batches) > 0:
		return 50 * time.Millisecond
	case r.hasUnsent() && r.health.uploadsAllowed(now) == 0:
		return r.health.nextAttempt().Sub(now)
	}
	return time.Hour
}

func (r *router) finished(now time.Time) bool {
	if r.cutoff.IsZero() {
		return false
	}
	hopeless := r.health.unreachable || r.health.nextAttempt().After(r.cutoff)
	return !now.Before(r.cutoff) || len(r.uploads) == 0 && (!r.hasUnsent() || hopeless)
}

func (r *router) shutDown() {
	close(r.jobs)
	for len(r.uploads) > 0 {
		r.conclude(<-r.results)
	}
	for len(r.backlog.batches) > 0 {
		r.spoolOrLose(r.backlog.pop(), false)
	}
	if r.client != nil {
		r.client.close()
	}
	if r.file != nil {
		err := r.file.close()
		r.notices.closed(r.file.path, err)
		r.ledger.filePath.Store(&r.file.path)
	}
	r.notices.closed(r.options.SpoolDir, r.spool.close())
	r.notices.summarize(&r.spool)
}

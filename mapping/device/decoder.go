package device

import (
	"math"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

const (
	// maxHeld bounds the regions and operations that wait, counted together. It is some seconds
	// of the smallest regions that a GPU runs.
	maxHeld = 1 << 18
	// orderWait is how long a region that waits keeps the later ones back too. Order matters
	// because a transfer links to its alloc only if that was delivered first.
	orderWait = int64(2 * time.Second)
	// maxSilence is how long a library that reports four times a second may not do so.
	maxSilence = int64(10 * time.Second)
	// maxWait is the longest kernel that is sure to find its submit.
	maxWait = int64(15 * time.Minute)
)

// The causes of losses in device time.
var (
	LostDeviceRecords = event.Loss{Key: "device_records", Phrase: "device records were dropped, or came without usable times"}
	LostDeviceSpans   = event.Loss{Key: "device_spans", Phrase: "launches and transfers lack the device's own span"}
)

// Host is the decoder of the host's side, whose regions wait here.
type Host interface {
	// MayIssueWork says whether an operation is still open, and will be noted when it ends.
	MayIssueWork(id uint64) bool
	// NewRegion returns a carrier for work that no operation issued. The device may be event.NoDevice.
	NewRegion(device int32, start int64) *event.Region
	// Surplus takes work that its region cannot hold.
	Surplus(*event.Region, *event.Operation)
	// Deliver takes a region back.
	Deliver(*event.Region)
}

// Decoder joins the device's own records to the operations that issued them.
type Decoder struct {
	host  Host
	lost  event.Losses
	nanos func(ticks uint64) int64

	backEnd backEnd // nil until one is announced

	waiters      map[*event.Region]*waiter
	spareWaiters pool.Of[waiter]
	held         int
	// A region that has ended is in inOrder. If it takes too long there it moves to late, or with
	// nowait to running, and from either to caughtUp.
	inOrder, late, running, caughtUp queue[waiter]

	issuers      map[uint64]*issuer // by host_op_id
	calls        map[uint32]*issuer // by CUPTI's correlation id
	spareIssuers pool.Of[issuer]

	strays      queue[stray]
	strayByCall map[uint32]*stray
	strayCount  int
	spareStrays pool.Of[stray]

	pauses pauses
	read   work            // the record being read; a local would escape to the heap
	gpus   map[int32]int32 // the number in a device() clause, by CUDA's
}

// New returns a Decoder that lets regions pass until the library announces device records.
func New(host Host, lost event.Losses, nanos func(ticks uint64) int64) *Decoder {
	return &Decoder{
		host: host, lost: lost, nanos: nanos,
		waiters: map[*event.Region]*waiter{}, issuers: map[uint64]*issuer{},
		calls: map[uint32]*issuer{}, strayByCall: map[uint32]*stray{},
		gpus: map[int32]int32{},
	}
}

// Consume takes the records from shim.RecordFirstDeviceTime on.
func (d *Decoder) Consume(e *shim.Entry) {
	if d.backEnd == nil {
		d.backEnd = d.backEndFor(e)
	}
	if d.backEnd != nil {
		d.backEnd.consume(e)
	}
}

// JoinsRuntimeIDs says whether the records name operations by ids that the runtime gave, too.
func (d *Decoder) JoinsRuntimeIDs() bool { return d.Announced() && d.backEnd.joinsRuntimeIDs() }

// Announced says whether device records will come at all.
func (d *Decoder) Announced() bool { return d.backEnd != nil }

// waiter is a region that waits for the device's records.
type waiter struct {
	link    link[waiter]
	region  *event.Region
	device  int32
	issuers []*issuer
	// pruneAt is the length of issuers at which the settled ones of the surplus are dropped.
	pruneAt int
	// due counts the issuers whose work has not all come.
	due int
	// work joins the region's operations only at its delivery, so as not to count among them.
	work []event.Operation
	// weight is its share of held.
	weight int
	aside  bool
}

func (d *Decoder) waiterOf(r *event.Region) *waiter {
	w := d.waiters[r]
	if w == nil {
		w = d.spareWaiters.Get()
		*w = waiter{region: r, issuers: w.issuers[:0], work: w.work[:0], pruneAt: 2 * event.MaxOperations}
		w.link.item = w
		d.waiters[r] = w
	}
	return w
}

// Await takes a region that the host is done with, and delivers it, now
// or once its device records have come.
func (d *Decoder) Await(r *event.Region) {
	if !d.Announced() {
		d.host.Deliver(r)
		return
	}
	w := d.waiterOf(r)
	if !d.backEnd.mayTime(r.DeviceType) {
		w.due = 0
	}
	w.weight = 1 + max(len(r.Operations), len(w.issuers))
	d.held += w.weight
	d.inOrder.push(&w.link)
	for d.held > maxHeld {
		d.stopWaitingForOne()
	}
}

// stopWaitingForOne gives up on a kernel that may still be running last of all.
func (d *Decoder) stopWaitingForOne() {
	switch next := d.inOrder.first(); {
	case d.caughtUp.first() != nil:
		d.deliverWaiter(d.caughtUp.first())
	case next != nil && next.due == 0:
		d.deliverWaiter(next)
	case next != nil:
		d.stepAside(next)
	case d.late.first() != nil:
		d.deliverWaiter(d.late.first())
	default:
		d.deliverWaiter(d.running.first())
	}
}

func (d *Decoder) stepAside(w *waiter) {
	w.aside = true
	if w.region.Nowait {
		d.running.push(&w.link)
	} else {
		d.late.push(&w.link)
	}
}

// settle notes that all the work of one of the region's operations has come.
func (d *Decoder) settle(w *waiter) {
	if w.due = max(w.due-1, 0); w.due == 0 && w.aside {
		d.caughtUp.push(&w.link)
	}
}

// Tick delivers the regions whose records have come, and stops waiting for records
// that are overdue. Delivering between batches lets a second kernel of one submit find it too.
func (d *Decoder) Tick(now int64) {
	if !d.Announced() {
		return
	}
	anyWork, endedWork := d.backEnd.overdue(now)
	d.deliverEndedBy(&d.caughtUp, math.MaxInt64)
	for w := d.inOrder.first(); w != nil && (w.due == 0 || now-w.region.End > orderWait); w = d.inOrder.first() {
		if w.due == 0 {
			d.deliverWaiter(w)
		} else {
			d.stepAside(w)
		}
	}
	d.deliverEndedBy(&d.late, endedWork)
	d.deliverEndedBy(&d.running, anyWork)
	d.deliverStraysEndedBy(endedWork)
}

func (d *Decoder) deliverEndedBy(waiting *queue[waiter], end int64) {
	for w := waiting.first(); w != nil && w.region.End <= end; w = waiting.first() {
		d.deliverWaiter(w)
	}
}

// Finish delivers every region that still waits.
func (d *Decoder) Finish() {
	for _, waiting := range []*queue[waiter]{&d.caughtUp, &d.late, &d.running, &d.inOrder} {
		d.deliverEndedBy(waiting, math.MaxInt64)
	}
	d.deliverStraysEndedBy(math.MaxInt64)
	if d.Announced() {
		d.lost.Add(LostDeviceRecords, d.backEnd.dropped())
	}
}

func (d *Decoder) deliverWaiter(w *waiter) {
	r := w.region
	if d.backEnd.mustTime(r.DeviceType) {
		d.lost.Add(LostDeviceSpans, int64(w.due))
	}
	for _, i := range w.issuers {
		d.forgetIssuer(i)
	}
	r.Operations = append(r.Operations, w.work...)
	w.link.leave()
	d.held -= w.weight
	delete(d.waiters, r)
	d.spareWaiters.Put(w)
	d.host.Deliver(r)
}

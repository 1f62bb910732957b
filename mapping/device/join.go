package device

// This file finds the operation that issued a kernel or a copy. CUPTI ties the operation's id to a
// call of the driver, and the call to the work, in two records that may come in either order.

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/event"
)

const (
	// maxIssuers is past maxHeld, to allow for the regions that are still open.
	maxIssuers = 2 * maxHeld
	// maxCalls bounds the calls that are remembered for one operation. It may poll the device.
	maxCalls   = 256
	maxStrays  = 1 << 16
	maxDevices = 1024
	// maxWork is how many kernels and copies of one region are kept one by one.
	maxWork = 2 * event.MaxOperations
)

// work is a Kernel or a DeviceCopy as the device reports it.
type work struct {
	event.Operation
	gpu  int32 // CUDA's number
	call uint32
	// From OMPT: the region that the record names, and whether its own times are of any use.
	region uint64
	timed  bool
}

// issuer is an operation for which the device may have worked.
type issuer struct {
	id     uint64
	waiter *waiter // nil until the operation ends
	// index is its position among the region's operations, or -1 in the surplus.
	index int
	kind  event.Kind
	name  string
	start int64
	// runtime says that its copies are the runtime's own, as is a submit's launch environment.
	runtime bool
	// due is what has yet to come: a submit's one kernel, a memset's one record, or a transfer's bytes.
	due   uint64
	calls []uint32
	early []work
}

// stray is work whose call is not known to be an operation's, or not yet.
type stray struct {
	work
	link link[stray]
	// Strays of one call form a ring, from the oldest on. The map holds the newest.
	sibling *stray
}

// NoteIssuer is told of every operation that may have issued work, once it is in its region or
// that one's surplus. The device is the region's, as far as that is known yet.
func (d *Decoder) NoteIssuer(r *event.Region, op *event.Operation, device int32) {
	i := d.issuers[op.ID]
	if i == nil {
		i = d.newIssuer(op.ID)
	}
	if i == nil || i.waiter != nil {
		return
	}
	w := d.waiterOf(r)
	if len(w.issuers) >= w.pruneAt {
		d.pruneSurplus(w)
	}
	w.issuers = append(w.issuers, i)
	w.device = device
	i.waiter, i.index, i.kind, i.name, i.start = w, len(r.Operations)-1, op.Kind, op.Name, op.Start
	i.runtime = op.Runtime || op.Kind == event.Submit
	if op != &r.Operations[i.index] {
		i.index = -1
	}
	switch op.Kind {
	case event.Submit, event.Memset:
		i.due = 1
	case event.ToDevice, event.FromDevice, event.BetweenDevices:
		i.due = op.Bytes
	default:
	}
	if i.due > 0 {
		w.due++
	}
	for at := range i.early {
		d.attach(i, &i.early[at])
	}
}

// newIssuer returns nil if there are too many. The operation's work then goes out on its own.
func (d *Decoder) newIssuer(id uint64) *issuer {
	if len(d.issuers) >= maxIssuers {
		return nil
	}
	i := d.spareIssuers.Get()
	*i = issuer{id: id, calls: i.calls[:0], early: i.early[:0]}
	d.issuers[id] = i
	return i
}

func (d *Decoder) forgetIssuer(i *issuer) {
	for _, call := range i.calls {
		if d.calls[call] == i {
			delete(d.calls, call)
		}
	}
	delete(d.issuers, i.id)
	d.spareIssuers.Put(i)
}

// pruneSurplus keeps the memory of a region with millions of operations small.
func (d *Decoder) pruneSurplus(w *waiter) {
	w.issuers = slices.DeleteFunc(w.issuers, func(i *issuer) bool {
		settled := i.index < 0 && i.due == 0
		if settled {
			d.forgetIssuer(i)
		}
		return settled
	})
	w.pruneAt = 2 * max(len(w.issuers), event.MaxOperations)
}

// issuerOf finds an operation that has ended and waits, or one that is still open. It may return nil.
func (d *Decoder) issuerOf(operation uint64) *issuer {
	i := d.issuers[operation]
	if i == nil && d.host.MayIssueWork(operation) {
		return d.newIssuer(operation)
	}
	return i
}

// takeCall notes that a call of the driver was made for an operation.
func (d *Decoder) takeCall(operation uint64, call uint32) {
	i := d.issuerOf(operation)
	if i == nil || len(i.calls) >= maxCalls {
		return
	}
	i.calls = append(i.calls, call)
	d.calls[call] = i
	for newest := d.strayByCall[call]; newest != nil; newest = d.strayByCall[call] {
		oldest := newest.sibling
		d.attach(i, &oldest.work)
		d.forgetStray(oldest)
	}
}

func (d *Decoder) takeWork(done *work) {
	if i := d.calls[done.call]; i != nil && len(i.early) < maxWork {
		d.attach(i, done)
		return
	}
	if d.strayCount == maxStrays {
		d.deliverStray(d.strays.first())
	}
	s := d.spareStrays.Get()
	*s = stray{work: *done}
	s.link.item, s.sibling = s, s
	if newest := d.strayByCall[s.call]; newest != nil {
		s.sibling, newest.sibling = newest.sibling, s
	}
	d.strayByCall[s.call] = s
	d.strays.push(&s.link)
	d.strayCount++
}

func (d *Decoder) attach(i *issuer, done *work) {
	w := i.waiter
	if w == nil {
		i.early = append(i.early, *done)
		return
	}
	if !d.backEnd.accept(i, done) {
		return
	}
	r, op := w.region, &done.Operation
	op.ID, op.Runtime = i.id, i.runtime && op.Kind == event.DeviceCopy
	var paid uint64
	switch {
	case op.Kind == event.Kernel && i.kind == event.Submit:
		paid, op.Name = 1, cmp.Or(op.Name, i.name)
		if i.index >= 0 && r.Operations[i.index].Name == "" {
			r.Operations[i.index].Name = op.Name
		}
	case op.Kind == event.DeviceMemset && i.kind == event.Memset:
		paid = 1
	case op.Kind == event.DeviceCopy && i.kind != event.Submit:
		paid, op.Name = op.Bytes, i.name
	}
	if i.index >= 0 && len(w.work) < maxWork {
		w.work = append(w.work, *op)
	} else {
		d.host.Surplus(r, op)
	}
	if w.device >= 0 && i.kind != event.BetweenDevices && uint32(done.gpu) < maxDevices {
		d.gpus[done.gpu] = w.device
	}
	d.pay(i, paid)
}

func (d *Decoder) pay(i *issuer, paid uint64) {
	if paid = min(paid, i.due); paid > 0 {
		if i.due -= paid; i.due == 0 {
			d.settle(i.waiter)
		}
	}
}

// forgetStray takes the oldest stray of its call.
func (d *Decoder) forgetStray(s *stray) {
	if newest := d.strayByCall[s.call]; newest == s {
		delete(d.strayByCall, s.call)
	} else {
		newest.sibling = s.sibling
	}
	s.link.leave()
	d.strayCount--
	d.spareStrays.Put(s)
}

func (d *Decoder) deliverStraysEndedBy(end int64) {
	for s := d.strays.first(); s != nil && s.End <= end; s = d.strays.first() {
		d.deliverStray(s)
	}
}

// deliverStray is for the runtime's own copies, the program's CUDA libraries, and records that
// came too late. CUDA's device number is never passed off as OpenMP's.
func (d *Decoder) deliverStray(s *stray) {
	if d.pauses.cover(s.Start) {
		d.forgetStray(s)
		return
	}
	device, known := d.gpus[s.gpu]
	if !known {
		device = event.NoDevice
	}
	r := d.host.NewRegion(device, s.Start)
	s.Runtime = s.Kind == event.DeviceCopy // or a CUDA library's: no map clause made it
	r.End, r.Operations = s.End, append(r.Operations, s.Operation)
	d.forgetStray(s)
	d.host.Deliver(r)
}

package spans

import (
	"math"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/internal/pool"
	"github.com/omptel/omptel/totals"
)

// The links to alloc spans are kept for as many buffers as package mapping follows.
const maxAllocationLinks = 4_000_000

// Region sends a region with its operations, or folds them.
func (b *Builder) Region(r *event.Region) {
	surplus := pool.At(&b.surplus, r.Slot)
	defer surplus.Reset()
	if b.stateOf(r.Scope).sampled && !b.foldRegion(r, surplus.Operations) {
		b.draftRegion(r, surplus.Operations, "")
		b.budget.spend(len(b.draft.spans))
		b.sendDraft(b.place(r.Scope))
	}
	if len(b.allocations) == 0 {
		return
	}
	for i := range r.Operations {
		if op := &r.Operations[i]; op.Kind == event.Delete {
			delete(b.allocations, op.Allocation)
		}
	}
	for _, id := range r.SurplusFreed {
		delete(b.allocations, id)
	}
}

// Surplus sums up an operation that its region cannot hold.
func (b *Builder) Surplus(r *event.Region, op *event.Operation) { pool.At(&b.surplus, r.Slot).Add(op) }

// draftRegion makes spans that fit into one trace: if need be it sums up the later
// operations, and failing that all of them by kind alone.
func (b *Builder) draftRegion(r *event.Region, surplus []event.Operation, application string) {
	fits := func() bool { return len(b.draft.spans) < b.options.TraceSpans && b.draftSize() <= maxDraftBytes }
	b.draftSpans(r, r.Operations, surplus, application)
	if len(b.draft.spans) < smallDraft || fits() {
		return
	}
	sums := &b.draft.sums
	kept := min(len(r.Operations), b.options.TraceSpans/2, 100)
	for _, add := range [...]func(*totals.Sums, *event.Operation){(*totals.Sums).Add, (*totals.Sums).AddByKind} {
		sums.Reset()
		for _, rest := range [...][]event.Operation{r.Operations[kept:], surplus} {
			for i := range rest {
				add(sums, &rest[i])
			}
		}
		if b.draftSpans(r, r.Operations[:kept], sums.Operations, application); fits() {
			return
		}
		kept = 0
	}
}

// smallDraft spans fit into any trace, whatever their text.
const smallDraft = 16

func (b *Builder) draftSpans(r *event.Region, single, sums []event.Operation, application string) {
	b.draft.reset()
	var parent SpanID
	if r.Kind != event.NoRegion {
		parent = b.addRegion(r).ID
	}
	first := len(b.draft.spans)
	for i := range single {
		b.addOperation(r, &single[i], parent)
	}
	for i := range sums {
		b.addOperation(r, &sums[i], parent)
	}
	adoptDeviceWork(single, b.draft.spans[first:])
	adoptDeviceWork(sums, b.draft.spans[first+len(single):])
	for i := 0; application != "" && i < len(b.draft.spans); i++ {
		b.draft.spans[i].addText(KeyApplicationSpan, application)
	}
}

// adoptDeviceWork hangs each kernel and device copy under the operation that issued it, or a
// sum of them under the sum of such operations. Where there is none it stays the region's.
func adoptDeviceWork(operations []event.Operation, spans []Span) {
	for i := range operations {
		work := &operations[i]
		if !work.Kind.IsDeviceSide() {
			continue
		}
		for j := range operations {
			if issued(&operations[j], work) {
				spans[i].Parent = spans[j].ID
				break
			}
		}
	}
}

func issued(op, work *event.Operation) bool {
	switch {
	case op.Kind.IsDeviceSide():
		return false
	case work.Count == 0:
		return op.ID == work.ID && op.ID != 0
	case work.Kind == event.Kernel:
		return op.Kind == event.Submit
	case work.Direction == event.HostToDevice:
		return op.Kind == event.ToDevice && op.Name == work.Name
	case work.Direction == event.DeviceToHost:
		return op.Kind == event.FromDevice && op.Name == work.Name
	default:
		return op.Kind == event.BetweenDevices && op.Name == work.Name
	}
}

func (b *Builder) addRegion(r *event.Region) *Span {
	span := b.addSpan(b.names.ofKind(r.Kind, "", r.Site, r.Count > 0), 0, &r.Timing)
	span.addText(KeyOperation, r.Kind.String())
	if r.Kind == event.Unknown && r.Count == 0 {
		span.addInt(KeyOperationCode, int64(r.Code))
	}
	deduced := span.addDeviceOf(r)
	if r.Nowait {
		span.add(True(KeyNowait))
	}
	span.addNumber(KeyTargetID, r.ID)
	span.addNumber(KeyThread, uint64(r.Thread))
	span.addInferred(deduced | span.addSite(r.Site))
	return span
}

func (s *Span) addDeviceOf(r *event.Region) inferred {
	s.addDevice(KeyDeviceNum, r.Device)
	s.addText(KeyDeviceType, r.DeviceType)
	if r.TypeInferred && r.DeviceType != "" {
		return inferredType
	}
	return 0
}

func (b *Builder) addOperation(r *event.Region, op *event.Operation, parent SpanID) {
	var site *event.Site
	subject := op.Name
	switch op.Kind { // a kernel's symbol is too long to read in a timeline
	case event.Submit:
		subject = ""
	case event.Kernel:
		if r.Site != nil {
			subject, site = "", r.Site
		}
	default:
	}
	span := b.addSpan(b.names.ofKind(op.Kind, subject, site, op.Count > 0), parent, &op.Timing)
	span.addText(KeyOperation, op.Kind.String())

	var deduced inferred
	switch op.Kind {
	case event.Submit:
		deduced = span.addDeviceOf(r)
		span.addNumber(KeyTeamsRequested, uint64(max(op.Code, 0)))
		span.addText(KeyKernelName, op.Name)
	case event.Kernel, event.DeviceCopy:
		deduced = span.addDeviceOf(r)
		span.addActivity(op)
	case event.DeviceLoad:
		deduced = span.addDeviceOf(r)
	default:
		deduced = b.addData(span, op)
	}
	if op.HasBytes {
		span.addInt(KeyBytes, int64(min(op.Bytes, math.MaxInt64)))
	}
	if op.Count == 0 {
		span.addNumber(KeyTargetID, r.ID)
		span.addNumber(KeyHostOpID, op.ID)
		if !op.Kind.IsDeviceSide() {
			span.addNumber(KeyThread, uint64(r.Thread))
		}
	}
	span.addInferred(deduced | span.addSite(r.Site))
}

func (b *Builder) addData(span *Span, op *event.Operation) inferred {
	if op.Kind == event.Unknown && op.Count == 0 {
		span.addInt(KeyOperationCode, int64(op.Code))
	}
	span.addText(KeyVariable, op.Name)
	span.addDevice(KeySrcDevice, op.Src)
	span.addDevice(KeyDestDevice, op.Dest)
	span.addAddress(KeySrcAddress, op.SrcAddress)
	span.addAddress(KeyDestAddress, op.DestAddress)
	span.addNumber(KeyRemappedCount, uint64(op.Remapped))
	if op.Allocation != 0 {
		span.addInt(KeyAllocationID, int64(op.Allocation))
		b.linkAllocation(span, op)
	}
	if op.AddressInferred {
		return inferredAddress
	}
	return 0
}

func (s *Span) addActivity(op *event.Operation) {
	activity := &op.Activity
	if activity.StreamIsKnown {
		s.addInt(KeyDeviceStream, int64(activity.Stream))
	}
	if op.Kind == event.Kernel {
		s.addText(KeyKernelName, op.Name)
		s.addNumber(KeyKernelGrid, activity.Grid)
		s.addNumber(KeyKernelBlock, uint64(activity.Block))
		s.addNumber(KeyKernelRegisters, uint64(activity.Registers))
		if activity.StreamIsKnown {
			s.addInt(KeyKernelSharedMemory, int64(activity.SharedMemory))
		}
		return
	}
	s.addText(KeyVariable, op.Name)
	s.addText(KeyCopyDirection, op.Direction.String())
	nanos := op.End - op.Start
	if op.Count > 0 {
		nanos = op.Busy
	}
	if nanos > 0 {
		s.addInt(KeyCopyBandwidth, int64(float64(op.Bytes)*1e9/float64(nanos)))
	}
	if activity.HostMemoryIsKnown {
		s.add(Bool(KeyCopyPinned, activity.Pinned))
	}
}

// linkAllocation links to the buffer's alloc span, unless that was folded or is still to come.
func (b *Builder) linkAllocation(span *Span, op *event.Operation) {
	d := &b.draft
	if op.Kind == event.Alloc {
		// Without an address its delete will never be recognized.
		d.allocations = append(d.allocations, draftAllocation{op.Allocation, span.ID, op.DestAddress == 0})
		return
	}
	for i := len(d.allocations) - 1; i >= 0; i-- {
		if own := &d.allocations[i]; own.id == op.Allocation {
			own.freed = own.freed || op.Kind == event.Delete
			span.Links = append(span.Links, Link{Span: own.span})
			return
		}
	}
	if alloc, sent := b.allocations[op.Allocation]; sent {
		span.Links = append(span.Links, Link{Trace: alloc.trace, Span: alloc.span})
	}
}

type spanRef struct {
	trace TraceID
	span  SpanID
}

func (b *Builder) rememberAllocations(trace TraceID) {
	for _, own := range b.draft.allocations {
		if own.freed {
			continue
		}
		if len(b.allocations) == maxAllocationLinks {
			clear(b.allocations)
		}
		b.allocations[own.id] = spanRef{trace, own.span}
	}
}

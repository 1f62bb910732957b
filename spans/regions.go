package spans

import (
	"math"

	"github.com/omptel/omptel/event"
)

// The links to alloc spans are kept for as many buffers as package mapping follows.
const maxAllocationLinks = 4_000_000

// forgetFreed follows every region, whether or not it was sent.
func (d *draft) forgetFreed(r *event.Region) {
	if len(d.sentAllocations) == 0 {
		return
	}
	for i := range r.Operations {
		if op := &r.Operations[i]; op.Kind == event.Delete {
			delete(d.sentAllocations, op.Allocation)
		}
	}
	for _, id := range r.SurplusFreed {
		delete(d.sentAllocations, id)
	}
}

// region drafts spans that fit into one trace: if need be it sums up the later operations, and
// failing that all of them by kind alone.
func (d *draft) region(r *event.Region, application string) {
	fits := func() bool { return len(d.spans) < d.options.TraceSpans && d.size() <= maxDraftBytes }
	d.regionWith(r, r.Operations, application)
	if len(d.spans) < smallDraft || fits() {
		return
	}
	kept := min(len(r.Operations), d.options.TraceSpans/2, 100)
	for _, byKind := range [...]bool{false, true} {
		d.sums.Reset()
		for i := range r.Operations[kept:] {
			op := &r.Operations[kept+i]
			class := op.Class
			if byKind {
				class = op.Kind.Class()
			}
			d.sums.AddTo(d.sums.Find(&class), op)
		}
		d.operations = d.sums.MoveTo(append(d.operations[:0], r.Operations[:kept]...))
		if d.regionWith(r, d.operations, application); fits() {
			return
		}
		kept = 0
	}
}

// smallDraft spans fit into any trace, whatever their text.
const smallDraft = 16

func (d *draft) regionWith(r *event.Region, operations []event.Operation, application string) {
	d.reset()
	var parent SpanID
	if r.Kind != event.NoRegion {
		parent = d.addRegion(r).ID
	}
	first := len(d.spans)
	for i := range operations {
		d.addOperation(r, &operations[i], parent)
	}
	if r.Count > 0 {
		lineUp(operations, d.spans[first:], r.Start)
	}
	adoptDeviceWork(operations, d.spans[first:])
	for i := 0; application != "" && i < len(d.spans); i++ {
		d.spans[i].addText(KeyApplicationSpan, application)
	}
}

// lineUp puts the sums of a folded region's operations end to end, so that they show its time's parts.
func lineUp(operations []event.Operation, spans []Span, start int64) {
	for i := range operations {
		spans[i].Start, spans[i].End = start, start+operations[i].Busy
		if !operations[i].Kind.IsDeviceSide() {
			start = spans[i].End
		}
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
				if spans[i].Parent = spans[j].ID; work.Count > 0 {
					spans[i].Start, spans[i].End = spans[j].Start, spans[j].Start+work.Busy
				}
				break
			}
		}
	}
}

func issued(op, work *event.Operation) bool {
	switch {
	case op.Kind.IsDeviceSide() || (op.Count == 0) != (work.Count == 0):
		return false
	case work.Count == 0:
		return op.ID == work.ID && op.ID != 0
	case work.Kind == event.Kernel:
		return op.Kind == event.Submit
	case work.Kind == event.DeviceMemset:
		return op.Kind == event.Memset
	case work.Direction == event.HostToDevice:
		return op.Kind == event.ToDevice && op.Name == work.Name
	case work.Direction == event.DeviceToHost:
		return op.Kind == event.FromDevice && op.Name == work.Name
	default:
		return op.Kind == event.BetweenDevices && op.Name == work.Name
	}
}

func (d *draft) addRegion(r *event.Region) *Span {
	span := d.addSpan(d.names.ofKind(r.Kind, "", r.Site, r.Count > 0), 0, &r.Timing)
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
	if span.addCallers(r.Callers); r.Callers != nil {
		span.addNumber(KeyCopied, copiedBytes(r))
	}
	return span
}

func copiedBytes(r *event.Region) (bytes uint64) {
	for i := range r.Operations {
		if op := &r.Operations[i]; op.Kind.IsTransfer() {
			bytes += op.Bytes
		}
	}
	return min(bytes, math.MaxInt64)
}

func (s *Span) addDeviceOf(r *event.Region) inferred {
	s.addDevice(KeyDeviceNum, r.Device)
	s.addText(KeyDeviceType, r.DeviceType)
	if r.TypeInferred && r.DeviceType != "" {
		return inferredType
	}
	return 0
}

func (d *draft) addOperation(r *event.Region, op *event.Operation, parent SpanID) {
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
	span := d.addSpan(d.names.ofKind(op.Kind, subject, site, op.Count > 0), parent, &op.Timing)
	span.addText(KeyOperation, op.Kind.String())

	var deduced inferred
	switch op.Kind {
	case event.Submit:
		deduced = span.addDeviceOf(r)
		span.addNumber(KeyTeamsRequested, uint64(max(op.Code, 0)))
		span.addText(KeyKernelName, op.Name)
	case event.Kernel, event.DeviceCopy, event.DeviceMemset:
		deduced = span.addDeviceOf(r)
		span.addActivity(op)
	case event.DeviceLoad:
		deduced = span.addDeviceOf(r)
	default:
		deduced = d.addData(span, op)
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

func (d *draft) addData(span *Span, op *event.Operation) inferred {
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
		d.linkAllocation(span, op)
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
func (d *draft) linkAllocation(span *Span, op *event.Operation) {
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
	if alloc, sent := d.sentAllocations[op.Allocation]; sent {
		span.Links = append(span.Links, Link{Trace: alloc.trace, Span: alloc.span})
	}
}

type spanRef struct {
	trace TraceID
	span  SpanID
}

func (d *draft) rememberAllocations(trace TraceID) {
	for _, own := range d.allocations {
		if own.freed {
			continue
		}
		if len(d.sentAllocations) == maxAllocationLinks {
			clear(d.sentAllocations)
		}
		d.sentAllocations[own.id] = spanRef{trace, own.span}
	}
}

package analysis

import (
	"fmt"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/text/units"
)

// This file finds buffers and copies that no kernel can have used, because none ran on their
// device until they were freed or overwritten.

const (
	// maxIdle is how many buffers and copies are followed on one device from one kernel to the next.
	maxIdle = 1 << 15
	// lateVerdicts is how many verdicts another thread's kernel can still overturn.
	lateVerdicts = 64
)

// idle is a buffer or a copy since which its device has run no kernel. One from a repeated pass
// counts for all those passes, because each of them has the same fate.
type idle struct {
	Cost
	item, origin *event.Item
	isBuffer     bool
	start, end   int64
	// left is the bytes of a copy that are still there, and copying the time of a buffer's copies.
	left, copying int64
	// read says that a copy took the data elsewhere. It is then waste by definition, but needed.
	read bool
}

type idleDevice struct {
	buffers, copies ranges[int] // indexes of idle
	idle            []idle
	vacant          []int
	lastPeerRead    int64
	verdicts        [lateVerdicts]idle
	judged          int
	lastVerdict     int64
}

// usage is how many allocs or copies an item made, and which of them can go.
type usage struct {
	all    int64
	unused Cost
	origin *event.Item
	how    event.Kind
}

type unusedLine struct {
	item            *event.Item
	buffers, copies usage
	fetches         bool
}

type unused struct {
	blind   *blindSpots
	kernels kernelTimes
	devices []*idleDevice
	lines   []unusedLine // by item
	// The totals count what the definitions do, also where no advice is safe.
	allocations, transfers Wasted
}

func (d *unused) observe(r *event.Region, operations []event.Operation) {
	launch := len(operations) - 1
	for launch >= 0 && operations[launch].Kind != event.Submit {
		launch--
	}
	for i := range operations {
		op := &operations[i]
		if op.Kind == event.Submit {
			d.launched(r.Device, op)
		}
		if op.Item == nil || op.Runtime {
			continue
		}
		line := pool.At(&d.lines, op.Item.Index)
		if line.item == nil {
			line.item = op.Item
		}
		switch op.Kind {
		case event.Alloc:
			line.buffers.all, line.buffers.how = line.buffers.all+op.Times(), r.Kind
		case event.ToDevice, event.BetweenDevices:
			line.copies.all, line.copies.how = line.copies.all+op.Times(), r.Kind
		case event.FromDevice:
			line.fetches = true
		case event.Delete, event.Memset:
		default:
			continue
		}
		// Most regions have a kernel, and find nothing idle.
		if launch < 0 || d.hasIdle(max(op.Src, op.Dest)) {
			d.follow(op, i > launch)
		}
	}
}

// items yields all that have had an operation.
func (d *unused) items(yield func(*event.Item) bool) {
	for i := range d.lines {
		if item := d.lines[i].item; item != nil && !yield(item) {
			return
		}
	}
}

func (d *unused) hasIdle(device int32) bool {
	return uint(device) < uint(len(d.devices)) && d.devices[device] != nil && len(d.devices[device].idle) > 0
}

func (d *unused) launched(device int32, op *event.Operation) {
	d.kernels.note(device, op)
	for number, state := range d.devices {
		if state == nil || device >= 0 && number != int(device) {
			continue
		}
		state.forget()
		for i := 0; op.Start < state.lastVerdict && i < lateVerdicts; i++ {
			if v := &state.verdicts[i]; op.Start < v.end && op.End > v.start {
				d.count(v, -1)
				*v = idle{}
			}
		}
	}
}

func (state *idleDevice) forget() {
	if len(state.idle) > 0 {
		state.buffers.clear()
		state.copies.clear()
		state.idle, state.vacant = state.idle[:0], state.vacant[:0]
	}
}

func (d *unused) device(number int32) *idleDevice {
	state := pool.At(&d.devices, int(number))
	if *state == nil {
		*state = &idleDevice{}
	}
	return *state
}

// follow takes a data operation. It may become idle only if no kernel follows in its region.
func (d *unused) follow(op *event.Operation, mayIdle bool) {
	if op.Kind == event.BetweenDevices && uint32(op.Src) < maxDevices {
		d.device(op.Src).lastPeerRead = op.End
	}
	number, side := sideOf(op)
	if uint32(number) >= maxDevices || !side.isValid() || op.Incomplete {
		return
	}
	state := d.device(number)
	if op.Kind == event.Delete {
		d.overwrite(state, side, op)
		for _, p := range state.buffers.take(side) {
			state.idle[p.value].Time += op.End - op.Start
			d.judge(state, p.value, op)
		}
		return
	}
	reads := op.Kind == event.FromDevice && (op.Content == nil || op.Content.Copied.Hash != op.Content.Replaced.Hash)
	for _, p := range state.buffers.overlapping(side) {
		buffer := &state.idle[p.value]
		buffer.copying, buffer.read = buffer.copying+op.End-op.Start, buffer.read || reads
	}
	if op.Kind == event.FromDevice {
		for _, p := range state.copies.overlapping(side) {
			state.idle[p.value].read = true
		}
		return
	}
	d.overwrite(state, side, op)
	if mayIdle && op.Kind != event.Memset && !d.kernels.ranSince(number, op.Start) {
		state.add(side, op)
	}
}

func (state *idleDevice) add(side deviceRange, op *event.Operation) {
	if state.buffers.len()+state.copies.len() >= maxIdle {
		state.forget()
	}
	index := len(state.idle)
	if last := len(state.vacant) - 1; last >= 0 {
		index, state.vacant = state.vacant[last], state.vacant[:last]
	}
	*pool.At(&state.idle, index) = idle{
		Cost: costOf(op), item: op.Item, origin: op.Origin, isBuffer: op.Kind == event.Alloc, start: op.Start, left: int64(op.Bytes),
	}
	if op.Kind == event.Alloc {
		state.buffers.put(side, index)
	} else {
		state.copies.put(side, index)
	}
}

// overwrite cuts a range out of the idle copies, and judges those of which nothing is left.
func (d *unused) overwrite(state *idleDevice, side deviceRange, op *event.Operation) {
	for _, p := range state.copies.take(side) {
		c := &state.idle[p.value]
		c.left -= state.copies.putRest(p, side)
		if c.left == 0 {
			d.judge(state, p.value, op)
		}
	}
}

func (d *unused) judge(state *idleDevice, index int, last *event.Operation) {
	v := &state.idle[index]
	state.vacant = append(state.vacant, index)
	if v.start < d.blind.pausedUntil || d.blind.isLent(last) {
		return
	}
	v.end, v.read = last.Start, v.read || state.lastPeerRead > v.start
	d.count(v, 1)
	state.verdicts[state.judged%lateVerdicts], state.judged, state.lastVerdict = *v, state.judged+1, max(state.lastVerdict, v.end)
}

func (d *unused) count(v *idle, times int64) {
	line := &d.lines[v.item.Index]
	total, used := &d.transfers, &line.copies
	if v.isBuffer {
		total, used = &d.allocations, &line.buffers
	}
	total.book(v.item, v.Cost, times)
	if !v.read && v.Bytes > scalarBytes*v.Count {
		used.origin = v.origin
		used.unused.add(Cost{v.Count, v.Bytes, v.Time + v.copying}, times)
	}
}

func (d *unused) findings() (found []Finding) {
	for i := 0; i < len(d.lines) && !d.blind.lost; i++ {
		line := &d.lines[i]
		if u := &line.buffers; isMost(u.unused.Count, u.all) {
			f := line.finding(UnusedAllocation, u, d.blind, line.allocationAdvice())
			f.Evidence = fmt.Sprintf("No kernel ran on the device during the life of %s (%s).", someOf(u.unused.Count, u.all, "buffer", "buffers"), units.Bytes(f.Bytes))
			found = append(found, f)
		}
		if u := &line.copies; isMost(u.unused.Count, u.all) {
			f := line.finding(UnusedTransfer, u, d.blind, line.transferAdvice())
			f.Evidence = fmt.Sprintf("The data of %s (%s) was overwritten or freed before any kernel ran.", someOf(u.unused.Count, u.all, "copy", "copies"), units.Bytes(f.Bytes))
			found = append(found, f)
		}
	}
	return found
}

func (line *unusedLine) finding(kind string, u *usage, blind *blindSpots, advice string) Finding {
	// Only for a construct that was intercepted is it known whether the program has the device address.
	if u.how == event.NoRegion || line.item.Variable == "" {
		advice += " This holds unless code outside OpenMP, such as cuBLAS or MPI, uses the buffer."
	}
	return Finding{
		Kind: kind, Item: line.item, Origin: u.origin, Cost: u.unused, Saving: u.unused.Time,
		Advice: advice + blind.caveat(), update: u.how == event.TargetUpdate,
	}
}

func (line *unusedLine) allocationAdvice() string {
	u, w := &line.buffers, wordsFor(line.item)
	switch {
	case u.unused.Count < u.all:
		return w.say("Allocate {name} at {site} only where a kernel will follow, as with an `if` clause.")
	case u.how == event.NoRegion:
		return w.say("Remove the `omp_target_alloc` at {site}, with its copies and its `omp_target_free`.")
	}
	return w.say("Remove {name} from the `map` clause at {site}, and from any later directive that names it while it is mapped.")
}

func (line *unusedLine) transferAdvice() string {
	u, w := &line.copies, wordsFor(line.item)
	switch {
	case u.unused.Count < u.all:
		return w.say("Copy {name} at {site} only when a kernel comes next: move the copy to just before the kernel.")
	case u.how == event.NoRegion || u.how == event.TargetUpdate:
		return w.say("Remove " + directive(u.how, "to") + " at {site}: no kernel saw what it sent.")
	case line.fetches:
		return w.say("Write `map(from: {item})` in place of `tofrom` at {site}: no kernel saw what it sent.")
	}
	return w.say("Write `map(alloc: {item})` in place of `to` at {site}: no kernel saw what it sent.")
}

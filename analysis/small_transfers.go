package analysis

import (
	"fmt"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/text/units"
)

// This file finds lines that make many small copies, other than those that iterating needs: a
// residual, a reduction variable, a kernel's parameters, a halo.

const (
	manyCopies     = 1000
	smallCopyBytes = 4 << 10
	scalarBytes    = 64 // a complex number or a few sums

	scalarsPerKernel = 4
	piecesPerKernel  = 26 // the neighbours of a block in three dimensions
	// longKernel tells a solver that has no arrays, such as a Monte Carlo one, from a loop of trivial launches.
	longKernel = int64(time.Millisecond)
)

// copyingLine is the state of one item that copies.
type copyingLine struct {
	item, origin *event.Item
	copies       Cost
	allocs       int64
	remapped     int64
	// adjacent counts the copies that went on where the one before had ended, in either direction.
	adjacent int64
	lastHost uint64
	// How many kernels the process had run at its first copy and at its last.
	firstKernel, lastKernel int64
}

type smallTransfers struct {
	lines         []copyingLine // by item
	kernels       Cost          // the time of the regions that ran them: a launch alone may not wait
	largestBuffer int64
}

func (d *smallTransfers) observe(r *event.Region, operations []event.Operation) {
	for i := range operations {
		op := &operations[i]
		if op.Kind == event.Submit {
			d.kernels.Count, d.kernels.Time = d.kernels.Count+op.Times(), d.kernels.Time+max(r.End, op.End)-op.Start
		}
		if op.Item == nil || op.Runtime {
			continue
		}
		line := pool.At(&d.lines, op.Item.Index)
		line.copies.Time += op.End - op.Start
		switch {
		case op.Kind == event.Alloc:
			line.allocs, line.remapped = line.allocs+op.Times(), line.remapped+min(op.Remapped, 1)*op.Times()
			d.largestBuffer = max(d.largestBuffer, int64(op.Bytes))
		case op.Kind.IsTransfer():
			line.copied(op, d.kernels.Count)
		}
	}
}

func (line *copyingLine) copied(op *event.Operation, kernels int64) {
	host := op.HostSide()
	if line.copies.Count == 0 {
		line.item, line.firstKernel = op.Item, kernels
	}
	if min(host-line.lastHost, line.lastHost-host) == op.Bytes {
		line.adjacent += op.Times()
	}
	line.origin, line.lastHost, line.lastKernel = op.Origin, host, kernels
	line.copies.Count, line.copies.Bytes = line.copies.Count+op.Times(), line.copies.Bytes+costOf(op).Bytes
}

func (d *smallTransfers) findings() (found []Finding) {
	for i := range d.lines {
		line := &d.lines[i]
		if copies := line.copies; copies.Count >= manyCopies && copies.Bytes/copies.Count < smallCopyBytes && !d.keepsPace(line) {
			found = append(found, Finding{
				Kind: SmallTransfers, Item: line.item, Origin: line.origin, Cost: copies, Saving: copies.timeOf(copies.Count - 1), general: true,
				Evidence: fmt.Sprintf("%s copies of %s on average.", units.Count(copies.Count), units.Bytes(copies.Bytes/copies.Count)),
				Advice:   fmt.Sprintf("Move %s in a few large copies, or leave it on the device. Copies this small spend nearly all their time on overhead.", subject(line.item)),
			})
		}
	}
	return found
}

// keepsPace says whether the copies are few for each kernel, in a program whose kernels do real work.
func (d *smallTransfers) keepsPace(line *copyingLine) bool {
	longKernels := d.kernels.Time/max(1, d.kernels.Count) >= longKernel
	mapsPieceByPiece := line.allocs >= repeats && line.remapped/max(1, line.allocs-line.remapped) < repeats
	if !longKernels && d.largestBuffer < arrayBytes || mapsPieceByPiece {
		return false
	}
	copies, kernels := line.copies, line.lastKernel-line.firstKernel+1
	switch {
	case copies.Bytes/copies.Count > scalarBytes:
		return copies.Count <= piecesPerKernel*kernels
	case 4*line.adjacent > 3*copies.Count && line.allocs == 0:
		// A history of residuals is small beside the kernels' data. If the elements are that data,
		// each kernel has only one to work on.
		return copies.Count <= kernels && (longKernels || 2*copies.Bytes < d.largestBuffer)
	}
	return copies.Count <= scalarsPerKernel*kernels
}

package format1

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/omptel/omptel/event"
)

const (
	manyCopies     = 1000
	smallCopyBytes = 4 << 10
	scalarBytes    = 64 // enough for a complex number or a few sums

	scalarsPerKernel = 4
	piecesPerKernel  = 26 // the neighbours of a block in three dimensions
	// longKernel tells a solver that has no arrays, such as a Monte Carlo one, from a loop of trivial launches.
	longKernel = time.Millisecond
)

func (t *traffic) hasManySmallCopies() bool {
	return t.copies.Count >= manyCopies && t.copies.meanBytes() < smallCopyBytes
}

// work is the computing that a process did on its devices.
type work struct {
	// begun and ended count each line's launches at its first launch, and at its last.
	begun, ended  runningSum
	longKernels   bool
	largestBuffer int64
}

func workOf(activities []Activity, items []*traffic) work {
	var w work
	var kernels Total
	for _, a := range activities {
		switch a.Kind {
		case event.Submit:
			kernels.add(a.Total)
			w.begun, w.ended = append(w.begun, point{a.Window.Start, a.Count}), append(w.ended, point{a.Window.End, a.Count})
		case event.Kernel:
			kernels.Time += a.Time
		}
	}
	w.begun.accumulate()
	w.ended.accumulate()
	w.longKernels = kernels.Time/time.Duration(max(1, kernels.Count)) >= longKernel
	for _, t := range items {
		w.largestBuffer = max(w.largestBuffer, t.allocations.meanBytes())
	}
	return w
}

// needs says whether small copies keep pace with real kernels, and so are the price of iterating:
// a residual, a reduction variable, a kernel's parameters or a halo.
func (w work) needs(t *traffic) bool {
	realKernels := w.longKernels || w.largestBuffer >= arrayBytes
	mapsPieceByPiece := t.allocations.Count >= remappingsPerRange && !t.mapsAgainAndAgain(t.newRanges())
	if !realKernels || mapsPieceByPiece {
		return false
	}
	// All launches count of the lines that were in use while the copies went on.
	kernels := w.begun.upTo(t.copying.End) - w.ended.upTo(t.copying.Start-1)
	switch {
	case t.copies.meanBytes() > scalarBytes:
		return t.copies.Count <= piecesPerKernel*kernels
	case t.consecutive && t.allocations.Count == 0:
		// This is a[k:1] in a loop over k. It is harmless as a history of residuals, which is small
		// beside the kernels' data. If it is that data, each kernel has one element to work on.
		return t.copies.Count <= kernels && (w.longKernels || 2*t.copies.Bytes < w.largestBuffer)
	}
	return t.copies.Count <= scalarsPerKernel*kernels
}

type point struct{ time, count int64 }

// runningSum answers upTo once it has been accumulated.
type runningSum []point

func (s runningSum) accumulate() {
	slices.SortFunc(s, func(a, b point) int { return cmp.Compare(a.time, b.time) })
	for i := 1; i < len(s); i++ {
		s[i].count += s[i-1].count
	}
}

func (s runningSum) upTo(time int64) int64 {
	if after := sort.Search(len(s), func(i int) bool { return s[i].time > time }); after > 0 {
		return s[after-1].count
	}
	return 0
}

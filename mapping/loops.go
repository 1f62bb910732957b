package mapping

// This file makes a Feed the reader's shim.Folder.

import (
	"github.com/omptel/omptel/mapping/offload"
	"github.com/omptel/omptel/shim"
)

// loop is what is known of the loop that a ring is in.
type loop struct {
	// pass holds the loop's records, from the one with which added-up passes begin.
	pass []shim.Record
	// steps is how many steps begin in a pass.
	steps int
}

// Study chooses the cut: the record with which added-up passes begin. No event of the loop is open there,
// so each event lies within one pass. If steps begin in the loop, the cut is at the beginning of a step.
func (f *Feed) Study(ring int, pass []shim.Record) shim.Study {
	l, study := &f.loops[ring], shim.Study{Cut: -1, Independent: true}
	found := f.mapper.steps.foundLoop()
	// Steps that were found begin on one thread only.
	beginsStep := func(record *shim.Record) bool {
		return (found == nil || found.ring == ring) && f.mapper.steps.beginsStep(record)
	}
	l.steps = 0
	depth, least := 0, 0
	for i := range pass {
		if depth += depthChange(&pass[i]); beginsStep(&pass[i]) {
			l.steps++
		}
		least, study.Independent = min(least, depth), study.Independent && l.steps == 0 && isIndependent(&pass[i])
	}
	if depth != 0 { // the runtime leaves out some ends
		return shim.Study{Cut: -1}
	}
	if found != nil && found.ring == ring && !found.canFold(pass, l.steps) {
		return shim.Study{Cut: -1}
	}
	for i := 0; i < len(pass) && study.Cut < 0; i++ {
		if depth == least && !onlyPrepares(&pass[i]) && (l.steps == 0 || beginsStep(&pass[i])) {
			study.Cut = i
			for before := i + len(pass) - 1; onlyPrepares(&pass[before%len(pass)]); before-- {
				study.Cut = before % len(pass)
			}
		}
		depth += depthChange(&pass[i])
	}
	if study.Cut >= 0 {
		l.pass = append(append(l.pass[:0], pass[study.Cut:]...), pass[:study.Cut]...)
	}
	return study
}

func depthChange(record *shim.Record) int {
	return int(record.Flags&shim.FlagBegin) - int(record.Flags&shim.FlagEnd)/int(shim.FlagEnd)
}

// onlyPrepares says that a record belongs to the one after it.
func onlyPrepares(record *shim.Record) bool {
	return record.Kind == shim.RecordText || record.Kind == shim.RecordItems
}

// isIndependent is false for a record whose order against other threads' records matters, as an MPI call's does.
func isIndependent(record *shim.Record) bool {
	return record.Kind < shim.RecordFirstMPI && offload.IsSelfContained(record)
}

// Foldable implements shim.Folder.
func (f *Feed) Foldable(ring int, passes, now int64) (most, until int64) {
	m, l := f.mapper, &f.loops[ring]
	if until = f.keeper.QuietUntil(now); until <= now || !m.offload.IsIdle(ring) || !m.mpi.AllowsSum(ring, l.pass) {
		return 0, until
	}
	if ahead := &m.steps.ahead; l.steps > 0 {
		steps := ahead.steps[ahead.next:]
		steps = steps[:min(len(steps), int(passes)*l.steps+1)]
		quiet := max(len(steps)-1, 0)
		switch found := m.steps.foundLoop(); {
		case found != nil && !found.loop.IsAnchored: // the next opener will not begin a step
			quiet = 0
		case ahead.areSkipped && m.steps.areUntraced():
			quiet = int(passes) * l.steps
		case !m.steps.areUntraced():
			quiet = f.keeper.QuietSteps(m.scopes.LastStep()+1, steps)
		}
		passes = min(passes, int64(quiet/l.steps))
	}
	return passes, until
}

// Folding implements shim.Folder.
func (f *Feed) Folding(ring int, sum shim.Sum) {
	f.mapper.mpi.BeginSum(sum)
	switch l, s := &f.loops[ring], &f.mapper.steps; {
	case l.steps == 0:
	case s.ahead.areSkipped:
		s.nextSum = evenSteps{count: int64(sum.Passes * l.steps), start: sum.Start}
	default:
		s.ahead.fold(sum.Passes * l.steps)
	}
}

// Folded implements shim.Folder.
func (f *Feed) Folded(sum shim.Sum) { f.mapper.mpi.EndSum(sum) }

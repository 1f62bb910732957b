package saved

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"os"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/storage/tracefile"
)

// Options are the ways in which Read reports while it works. Both functions must be set.
type Options struct {
	Warn func(line string)
	// Progress is given the bytes read so far, and the size of all files.
	Progress func(done, total int64)
	// Run, if set, leaves the spans of other runs out.
	Run string
}

// Read calls each for every omptel span in the files, once however often it was saved. The span
// is reused for the next call. A damaged line is a warning. So is a file with no omptel spans,
// unless no file has any.
//
// A Process is final only when Read returns: its Run, rank and Damage may change until then.
func Read(files []string, options Options, each func(*Span)) error {
	inputs := make([]tracefile.Input, len(files))
	var total int64
	for i, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		inputs[i] = tracefile.File(file)
		total += info.Size()
	}
	return read(inputs, total, true, options, each)
}

// ReadInputs is Read for downloads, which have total bytes, or 0 if that is not known. Damage is an
// error here, since a download can be tried again.
func ReadInputs(inputs []tracefile.Input, total int64, options Options, each func(*Span)) error {
	return read(inputs, total, false, options, each)
}

func read(inputs []tracefile.Input, total int64, skipDamaged bool, options Options, each func(*Span)) error {
	r := reader{run: options.Run, each: each, seed: maphash.MakeSeed(), processes: map[Process]*Process{}, windows: map[*Process]Window{}}
	source := new(tracefile.SpanReader)
	var barren []error
	var done int64
	var unowned string // damage in a file that names no process
	for _, input := range inputs {
		file, before, damage := input.Name, done, ""
		r.ours, r.foreign, r.unreadable, r.inFile = 0, 0, 0, map[*Process]bool{}
		noteDamage := func(line int) { damage = cmp.Or(damage, fmt.Sprintf("line %d of %s", line, printable(file))) }
		err := source.Read(input, tracefile.Options{Warn: options.Warn, SkipDamaged: skipDamaged, OnDamage: noteDamage, Progress: func(read int64) {
			done = before + read
			options.Progress(done, total)
		}}, r.add)
		if unreadable, ok := errors.AsType[tracefile.UnreadableError](err); ok {
			noteDamage(unreadable.Line)
			barren, unowned = append(barren, err), cmp.Or(unowned, damage)
			continue
		}
		for process := range r.inFile {
			process.Damage = cmp.Or(process.Damage, damage)
		}
		if r.unreadable > 0 {
			options.Warn(fmt.Sprintf("%s: a value such as %s is not a number in %d of its spans, and is read as 0", file, r.unreadableKey, r.unreadable))
		}
		switch {
		case err != nil:
			return err
		case r.ours > 0:
		case r.foreign > 0:
			barren = append(barren, fmt.Errorf("%s has no omptel spans, only %d from other tracers", file, r.foreign))
		default:
			barren = append(barren, fmt.Errorf("%s has no omptel spans: it holds no spans at all", file))
		}
	}
	for _, process := range r.processes {
		process.Damage = cmp.Or(process.Damage, unowned)
	}
	SeparateLaunches(r.windows)
	var failure error
	if r.seen.count == 0 && r.otherRun != "" {
		failure = fmt.Errorf("the input has no run %s: it has others, such as %s", r.run, r.otherRun)
	} else if last := len(barren) - 1; r.seen.count == 0 && last >= 0 {
		barren, failure = barren[:last], barren[last]
	}
	for _, reason := range barren {
		options.Warn(reason.Error())
	}
	return failure
}

type reader struct {
	run, otherRun string
	each          func(*Span)
	processes     map[Process]*Process
	windows       map[*Process]Window
	// seen holds hashes, a quarter of the size of the identities. Among a hundred million spans,
	// the odds that any two share one are 1 in 3,000.
	seen hashSet
	seed maphash.Seed
	span Span

	ours, foreign, unreadable int // spans in the current file
	unreadableKey             string
	inFile                    map[*Process]bool
}

// identity includes the process because ids derive from the run id, which a user can give twice.
type identity struct {
	process *Process
	trace   [16]byte
	span    uint64
}

func (r *reader) add(batch *tracefile.Batch) {
	if batch.Scope != spans.ScopeName {
		r.foreign += len(batch.Spans)
		return
	}
	r.ours += len(batch.Spans)
	process := r.process(batch.Resource)
	if r.run != "" && process.Run != r.run {
		r.otherRun = process.Run
		return
	}
	r.inFile[process] = true
	window := r.windows[process]
	for i := range batch.Spans {
		raw := &batch.Spans[i]
		if !r.seen.add(maphash.Comparable(r.seed, identity{process, raw.Trace, raw.ID})) {
			continue
		}
		r.span.decode(process, raw)
		window = window.Join(r.span.Window)
		r.each(&r.span)
		if r.span.unreadable != "" {
			r.unreadable, r.unreadableKey = r.unreadable+1, r.span.unreadable
		}
	}
	r.windows[process] = window
}

func (r *reader) process(resource []tracefile.Attribute) *Process {
	process := decodeProcess(resource)
	key := process
	if key.Instance != "" { // under an unknown launcher, a process learns its rank only from MPI
		key.Rank, key.Size, key.World = None, 0, ""
	}
	known := r.processes[key]
	if known == nil {
		known = &process
		r.processes[key] = known
	} else if process.Size > known.Size || process.World > known.World {
		known.Rank, known.Size, known.World = process.Rank, process.Size, process.World
	}
	return known
}

package saved

import (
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
// is reused for the next call. A file with no omptel spans is a warning, or an error if no file has any.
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
	return ReadInputs(inputs, total, options, each)
}

// ReadInputs is Read for inputs of any kind, which have total bytes, or 0 if that is not known.
func ReadInputs(inputs []tracefile.Input, total int64, options Options, each func(*Span)) error {
	r := reader{run: options.Run, each: each, seed: maphash.MakeSeed(), processes: map[Process]*Process{}}
	source := new(tracefile.SpanReader)
	var barren []error
	var done int64
	for _, input := range inputs {
		file, before := input.Name, done
		r.ours, r.foreign, r.unreadable = 0, 0, 0
		err := source.Read(input, tracefile.Options{Warn: options.Warn, Progress: func(read int64) {
			done = before + read
			options.Progress(done, total)
		}}, r.add)
		if r.unreadable > 0 {
			options.Warn(fmt.Sprintf("%s: a value such as %s is no number in %d of its spans, and is read as 0", file, r.unreadableKey, r.unreadable))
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
	// seen holds hashes, a quarter of the size of the identities. Among a hundred million spans,
	// the odds that any two share one are 1 in 3,000.
	seen hashSet
	seed maphash.Seed
	span Span

	ours, foreign, unreadable int // spans in the current file
	unreadableKey             string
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
	for i := range batch.Spans {
		raw := &batch.Spans[i]
		if !r.seen.add(maphash.Comparable(r.seed, identity{process, raw.Trace, raw.ID})) {
			continue
		}
		r.span.decode(process, raw)
		r.each(&r.span)
		if r.span.unreadable != "" {
			r.unreadable, r.unreadableKey = r.unreadable+1, r.span.unreadable
		}
	}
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
		*known = process
	}
	return known
}

package saved

import (
	"fmt"
	"hash/maphash"
	"os"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/omptel/omptel/internal/tracefile"
	"github.com/omptel/omptel/spans"
)

// Options are the ways in which Read reports while it works. Both must be set.
type Options struct {
	Warn func(line string)
	// Progress is given the bytes read so far, and the size of all files.
	Progress func(done, total int64)
}

// Read calls each for every omptel span in the files, once however often it was saved. The span
// is reused for the next call. A file with no omptel spans is a warning, or an error if no file has any.
func Read(files []string, options Options, each func(*Span)) error {
	starts := make([]int64, len(files))
	var total int64
	for i, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		starts[i] = total
		total += info.Size()
	}

	r := reader{each: each, seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}, processes: map[Process]*Process{}}
	var barren []error
	for i, file := range files {
		r.ours, r.foreign, r.unreadable = 0, 0, 0
		err := tracefile.Read(file, tracefile.Options{
			Warn:     options.Warn,
			Progress: func(done int64) { options.Progress(starts[i]+done, total) },
		}, r.add)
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
	if last := len(barren) - 1; len(r.seen) == 0 && last >= 0 {
		barren, failure = barren[:last], barren[last]
	}
	for _, reason := range barren {
		options.Warn(reason.Error())
	}
	return failure
}

type reader struct {
	each      func(*Span)
	processes map[Process]*Process
	// seen holds hashes, a quarter of the size of the identities. Among a hundred million spans,
	// the odds that any two share one are 1 in 3,000.
	seen map[uint64]struct{}
	seed maphash.Seed
	span Span

	ours, foreign, unreadable int // spans in the current file
	unreadableKey             string
}

// identity includes the process because ids derive from the run id, which a user can give twice.
type identity struct {
	process *Process
	trace   pcommon.TraceID
	span    pcommon.SpanID
}

func (r *reader) add(traces ptrace.Traces) error {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			if scope.Scope().Name() != spans.ScopeName {
				r.foreign += scope.Spans().Len()
				continue
			}
			r.ours += scope.Spans().Len()
			process := r.process(resource.Resource())
			for _, raw := range scope.Spans().All() {
				key := maphash.Comparable(r.seed, identity{process, raw.TraceID(), raw.SpanID()})
				if _, repeated := r.seen[key]; repeated {
					continue
				}
				r.seen[key] = struct{}{}
				r.span = decodeSpan(process, raw)
				r.each(&r.span)
				if r.span.unreadable != "" {
					r.unreadable, r.unreadableKey = r.unreadable+1, r.span.unreadable
				}
			}
		}
	}
	return nil
}

func (r *reader) process(resource pcommon.Resource) *Process {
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

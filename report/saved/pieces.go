package saved

import (
	"errors"
	"fmt"
	"slices"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/storage/tracefile"
)

// spanBytes is about what a span takes as JSON.
const spanBytes = 700

// PieceReader reads parts of files, or downloads, at different times. It gives a process the same
// pointer in all of them. Unlike Read it remembers no span, so one that was saved twice comes twice.
// The zero value is ready.
type PieceReader struct {
	reader
	source *tracefile.SpanReader
}

// Read calls each for every omptel span, and estimates how much text it has read. Damage is a warning.
func (r *PieceReader) Read(piece tracefile.Input, warn func(line string), each func(*Span)) (bytes int64, err error) {
	if r.source == nil {
		r.source, r.processes = new(tracefile.SpanReader), map[Process]*Process{}
	}
	damaged := false // the line's number would count from the piece's start
	err = r.source.Read(piece, tracefile.Options{SkipDamaged: true, OnDamage: func(int) { damaged = true }}, func(batch *tracefile.Batch) {
		if bytes += spanBytes * int64(len(batch.Spans)+1); batch.Scope != spans.ScopeName {
			return
		}
		process := r.process(batch.Resource)
		for i := range batch.Spans {
			r.span.decode(process, &batch.Spans[i])
			each(&r.span)
		}
	})
	if _, unreadable := errors.AsType[tracefile.UnreadableError](err); unreadable || damaged {
		warn(fmt.Sprintf("%s has a damaged line, whose spans are left out", piece.Name))
		return bytes, nil
	}
	return bytes, err
}

// Clone returns a copy that outlasts the call in which the span was given. It has no links.
func (s *Span) Clone() *Span {
	clone := *s
	clone.All, clone.Links = slices.Clone(s.All), nil
	return &clone
}

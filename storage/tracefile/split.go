package tracefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// MaxDocumentBytes bounds one JSON document, which must be in memory as a whole. It is
	// several times a download of the largest trace that omptel makes by default, and with its
	// parsed spans stays under 256 MB.
	MaxDocumentBytes = 64 << 20
	maxDepth         = 100
	chunkBytes       = 64 << 10
	// headBytes holds the first keys of a trace, however it is indented.
	headBytes = 256
)

var errCutOff = errors.New("cut off")

// damageError is a fault in the text, after which the next line can still be read.
type damageError struct{ error }

func damaged(format string, values ...any) error { return damageError{fmt.Errorf(format, values...)} }

// splitter finds where each top-level JSON object ends. Unlike json.Decoder it goes on after a
// line that was cut off, as it must where a later run has appended to a killed run's file.
type splitter struct {
	text            *bufio.Reader
	source          rewindable
	shortcut        func(line []byte) bool
	refusedLine     int // by the shortcut
	line, firstLine int
	ended           bool

	document          []byte
	depth             int
	inString, escaped bool
}

// rewindable reads what was put back before the rest.
type rewindable struct {
	back []byte
	rest io.Reader
}

func (r *rewindable) Read(p []byte) (int, error) {
	if len(r.back) == 0 {
		return r.rest.Read(p)
	}
	n := copy(p, r.back)
	r.back = r.back[n:]
	return n, nil
}

func (s *splitter) reset(text io.Reader, shortcut func(line []byte) bool) {
	*s = splitter{source: rewindable{rest: text}, shortcut: shortcut, line: 1, document: s.document}
	s.text = bufio.NewReaderSize(&s.source, chunkBytes)
}

// offerLine gives the rest of the line to the shortcut, and puts it back if that refuses it.
func (s *splitter) offerLine() (taken bool) {
	if head, _ := s.text.Peek(len(ownLineStart)); s.shortcut == nil || s.line == s.refusedLine || string(head) != ownLineStart {
		return false
	}
	defer func() { s.document = s.document[:0] }()
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) && len(s.document) < ownLineBytes {
		var chunk []byte
		chunk, err = s.text.ReadSlice('\n') // after an error, the next read meets it again
		s.keep(chunk)
	}
	if err == nil && s.shortcut(s.document) {
		s.line++
		return true
	}
	ahead, _ := s.text.Peek(s.text.Buffered())
	s.source.back, s.refusedLine = slices.Concat(s.document, ahead, s.source.back), s.line
	s.text.Reset(&s.source)
	return false
}

// next returns the next document, which begins on firstLine. After errCutOff there may be more.
func (s *splitter) next() ([]byte, error) {
	s.document, s.depth, s.inString, s.escaped = s.document[:0], 0, false, false
	for taken := true; taken; taken = s.offerLine() {
		if err := s.skipToObject(); err != nil {
			return nil, err
		}
	}
	for {
		if _, err := s.text.Peek(1); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			s.ended = true
			return nil, s.unfinished()
		} else if err != nil {
			return nil, err
		}
		chunk, _ := s.text.Peek(s.text.Buffered())
		chunk = chunk[:s.scan(chunk)]
		endsLine := chunk[len(chunk)-1] == '\n'
		if len(s.document)+len(chunk) > MaxDocumentBytes {
			return nil, s.oversized()
		}
		s.keep(chunk)
		_, _ = s.text.Discard(len(chunk)) // cannot fail: the bytes are buffered

		switch {
		case s.depth == 0:
			return s.document, nil
		case s.depth > maxDepth:
			return nil, damaged("JSON is nested deeper than the limit of %d", maxDepth)
		case endsLine:
			s.line++
			if s.inString || s.requestBeginsNext() {
				return nil, s.unfinished()
			}
		case s.requestBeginsNext() && s.beginsLikeRequest(): // as after `cat cut whole`
			return nil, errCutOff
		}
	}
}

// keep grows the document in a few large steps. The small ones of append would leave several
// copies of it to the garbage collector.
func (s *splitter) keep(chunk []byte) {
	if needed := len(s.document) + len(chunk); needed > cap(s.document) {
		size := chunkBytes
		for size < needed {
			size *= 4
		}
		s.document = append(make([]byte, 0, size), s.document...)
	}
	s.document = append(s.document, chunk...)
}

// skipToObject also passes over the brackets and commas of an array of documents, the zeros that
// a file system may leave after a crash, and the byte-order marks of files that were joined.
func (s *splitter) skipToObject() error {
	for !s.ended {
		s.firstLine = s.line
		c, err := s.text.ReadByte()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			s.ended = true
			return errCutOff
		} else if err != nil {
			return err
		}
		switch c {
		case '{':
			return s.text.UnreadByte()
		case '\n':
			s.line++
		case ' ', '\t', '\r', '[', ',', ']', 0, 0xef, 0xbb, 0xbf:
		default:
			return damaged("not OTLP JSON: it has %q where an object should begin", c)
		}
	}
	return io.EOF
}

// skipDamage goes to the next request on the damaged line, or else to the end of that line.
func (s *splitter) skipDamage() {
	s.document = s.document[:0]
	for s.line == s.firstLine && !s.requestBeginsNext() {
		c, err := s.text.ReadByte()
		if err != nil {
			return // the next read meets it again
		} else if c == '\n' {
			s.line++
		}
	}
}

// scan returns the length of the chunk up to the end of the document or of a line, or up to what
// may be the start of another request.
func (s *splitter) scan(chunk []byte) int {
	for i, c := range chunk {
		switch {
		case c == '\n':
			return i + 1
		case c == '{' && i > 0 && (len(chunk)-i < len(envelopeStart) || beginsRequest(chunk[i:])):
			return i
		case s.escaped:
			s.escaped = false
		case c == '"':
			s.inString = !s.inString
		case s.inString:
			s.escaped = c == '\\'
		case c == '{', c == '[':
			if s.depth++; s.depth > maxDepth {
				return i + 1
			}
		case c == '}', c == ']':
			if s.depth--; s.depth == 0 {
				return i + 1
			}
		}
	}
	return len(chunk)
}

// Neither can occur inside a request: in a string, their quotes would be escaped.
const (
	requestStart  = `{"resourceSpans"`
	envelopeStart = `{"result":` + requestStart
)

func beginsRequest(text []byte) bool {
	return bytes.HasPrefix(text, []byte(requestStart)) || bytes.HasPrefix(text, []byte(envelopeStart))
}

func (s *splitter) requestBeginsNext() bool {
	next, _ := s.text.Peek(len(envelopeStart))
	return beginsRequest(next) && !bytes.HasSuffix(bytes.TrimSpace(s.document), []byte(`"result":`))
}

func (s *splitter) beginsLikeRequest() bool {
	head := bytes.TrimRight(s.document[:min(len(s.document), 64)], "\r\n\x00")
	return bytes.Contains(head, []byte(`"resource`)) || bytes.HasPrefix([]byte(requestStart), head)
}

// unfinished tells a trace that was cut off from text that never was one.
func (s *splitter) unfinished() error {
	if s.beginsLikeRequest() {
		return errCutOff
	}
	return damaged("not OTLP JSON: an object begins and never ends")
}

func (s *splitter) oversized() error {
	if !bytes.Contains(s.document[:chunkBytes], []byte(`"resource`)) {
		return damageError{errNoSpansKey}
	}
	return damaged("one JSON document is over the limit of %d MiB: split it into lines", MaxDocumentBytes>>20)
}

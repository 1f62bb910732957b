package tracefile

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Options says how a file is read. Any function may be nil.
type Options struct {
	// Warn is given one line, which names the file, for each line that is left out.
	Warn func(line string)
	// Progress is given how many of this file's bytes, as stored, have been read so far.
	Progress func(bytesRead int64)
	// SkipDamaged makes a damaged line a warning, unless no document of the file can be read.
	SkipDamaged bool
	// OnDamage is told of each damaged line that is skipped. A line that was only cut off is no damage.
	OnDamage func(line int)
}

// UnreadableError is for a file that begins like a trace, but has no line that can be read.
type UnreadableError struct {
	error
	// Line is the first damaged one.
	Line int
}

// Input is a file, or anything else that holds what a file would.
type Input struct {
	Name string
	Open func() (io.ReadCloser, error)
}

// File returns the Input at a path.
func File(path string) Input {
	return Input{path, func() (io.ReadCloser, error) { return os.Open(path) }}
}

// Read calls each with every document that Documents gives, which each may keep or change. One that
// is skipped as damaged has no spans. An error from each ends the reading and is returned as it is;
// any other names the file.
func Read(path string, options Options, each func(ptrace.Traces) error) error {
	return (&reading{Options: options, Input: File(path), splitter: new(splitter)}).traces(each)
}

func (r *reading) traces(each func(ptrace.Traces) error) error {
	var hasOtherSignals bool
	err := r.documents(func(document []byte, line int) error {
		traces, err := parse(document)
		if errors.Is(err, errOtherSignal) {
			hasOtherSignals = true
		} else if err != nil {
			if err := r.damaged(line, err); err != nil {
				return err
			}
			traces = ptrace.NewTraces()
		}
		if traces.ResourceSpans().Len() > 0 {
			r.foundTraces()
		}
		return each(traces)
	})
	switch {
	case err != nil, r.hasTraces:
		return err
	case hasOtherSignals:
		return named(r.Name, errOtherSignal)
	case len(r.held) > 0:
		return r.refusal()
	}
	return nil
}

// Documents is Read without the parsing, for a file that is known to be a trace. A document is valid only during the call.
func Documents(path string, options Options, each func(document []byte, line int) error) error {
	return (&reading{Options: options, Input: File(path), splitter: new(splitter), hasTraces: true}).documents(each)
}

// reading is one pass over a file.
type reading struct {
	Options
	Input
	splitter *splitter
	// shortcut, if set, is offered each line that begins like omptel's, and says whether it took it.
	shortcut func(line []byte) bool

	hasTraces, beginsLikeTrace bool
	warnedLine                 int
	// held is the damage that came before any trace. It is told only once the file proves to be one.
	held []damagedLine
}

type damagedLine struct {
	line  int
	cause error
}

// mostHeld is the damage after which a file that has shown no trace is refused without reading on.
const mostHeld = 100

func (r *reading) documents(each func(document []byte, line int) error) error {
	file, err := r.Open()
	if err != nil {
		return named(r.Name, err)
	}
	defer file.Close()
	text, err := decode(&countingReader{source: file, report: r.Progress})
	if err != nil {
		return named(r.Name, err)
	}
	documents := r.splitter
	documents.reset(text, r.shortcut)
	head, _ := documents.text.Peek(headBytes) // the next read meets any error again
	r.beginsLikeTrace = bytes.Contains(head, []byte(`"resourceSpans"`))
	for {
		document, err := documents.next()
		switch line := documents.firstLine; {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errCutOff):
			r.warn(line, "is cut off, and its spans are left out")
		case errors.As(err, new(damageError)):
			if err := r.damaged(line, err); err != nil {
				return err
			}
			documents.skipDamage()
		case errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader), errors.As(err, new(flate.CorruptInputError)):
			return r.damaged(line, fmt.Errorf("%w, so nothing after it can be read", err))
		case err != nil:
			return fmt.Errorf("%s: line %d: %w", r.Name, line, err)
		default:
			if err := each(validUTF8(document), line); err != nil {
				return err
			}
		}
	}
}

// damaged returns nil if the reading is to go on.
func (r *reading) damaged(line int, cause error) error {
	if !r.SkipDamaged {
		return fmt.Errorf("%s: line %d: %w", r.Name, line, cause)
	}
	if !r.hasTraces {
		r.held = append(r.held, damagedLine{line, cause})
		if len(r.held) == mostHeld {
			return r.refusal()
		}
		return nil
	}
	if r.OnDamage != nil && line != r.warnedLine {
		r.OnDamage(line)
	}
	r.warn(line, fmt.Sprintf("is damaged, and its spans are left out (%v)", cause))
	return nil
}

func (r *reading) foundTraces() {
	held := r.held
	r.hasTraces, r.held = true, nil
	for _, damage := range held {
		_ = r.damaged(damage.line, damage.cause) // it only warns now
	}
}

// refusal is the error for a file that has shown nothing but damage.
func (r *reading) refusal() error {
	first := r.held[0]
	err := fmt.Errorf("%s: line %d: %w", r.Name, first.line, first.cause)
	if r.beginsLikeTrace {
		return UnreadableError{err, first.line}
	}
	return err
}

// warn speaks once for a line, though damage may break it into many pieces.
func (r *reading) warn(line int, what string) {
	if r.Warn != nil && line != r.warnedLine {
		r.Warn(fmt.Sprintf("%s: line %d %s", r.Name, line, what))
	}
	r.warnedLine = line
}

var otherCompressions = map[string]string{"\xfd7zX": "xz", "\x28\xb5\x2f\xfd": "zstd", "BZh": "bzip2", "\x04\x22\x4d\x18": "lz4"}

// decode unpacks a file, and turns UTF-16 into UTF-8.
func decode(stored io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(stored, chunkBytes)
	stored = buffered
	magic, _ := buffered.Peek(4)
	for start, name := range otherCompressions {
		if bytes.HasPrefix(magic, []byte(start)) {
			return nil, fmt.Errorf("it is compressed with %s, and only gzip is read: %w", name, errPacked)
		}
	}
	if bytes.HasPrefix(magic, []byte{0x1f, 0x8b}) {
		var err error
		if stored, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("damaged gzip file: %w", err)
		}
	}
	text := bufio.NewReader(stored)
	if kind := archiveKind(text); kind != "" {
		return nil, fmt.Errorf("it is a %s archive: %w", kind, errPacked)
	}
	if mark, _ := text.Peek(2); string(mark) != "\xff\xfe" && string(mark) != "\xfe\xff" {
		return text, nil
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
}

// archiveKind gives "tar", "zip" or nothing.
func archiveKind(text *bufio.Reader) string {
	const tarMagicAt = 257
	head, _ := text.Peek(tarMagicAt + len("ustar  \x00"))
	tarMagic := string(head[min(tarMagicAt, len(head)):])
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")): // the second is empty
		return "zip"
	case tarMagic == "ustar\x0000", tarMagic == "ustar  \x00": // POSIX's and GNU's
		return "tar"
	}
	return ""
}

func validUTF8(document []byte) []byte {
	if !utf8.Valid(document) {
		document, _ = unicode.UTF8.NewDecoder().Bytes(document) // it mends, and never fails
	}
	return document
}

type countingReader struct {
	source io.Reader
	count  int64
	report func(int64)
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.count += int64(n)
	if r.report != nil {
		r.report(r.count)
	}
	return n, err
}

var (
	errOtherSignal = errors.New("it holds metrics, logs or profiles, but no traces")
	errPacked      = errors.New("unpack it first")
	errNoSpansKey  = errors.New(`not OTLP JSON: it has no "resourceSpans"`)

	// It is compiled when first used, since every sidecar's start pays for what a package does at once.
	jaegerEnvelope = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\{\s*"result"\s*:\s*(\{)\s*"resourceSpans"\s*:\s*\[\s*\{`)
	})
)

func parse(document []byte) (ptrace.Traces, error) {
	// A download can be large, so its usual form is unwrapped in place. The parser stops at the
	// end of the inner object.
	if at := jaegerEnvelope().FindSubmatchIndex(document[:min(len(document), headBytes)]); at != nil {
		document = document[at[2]:]
	}
	traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(document)
	if err != nil {
		// The parser goes on to quote the file, which is not fit for a terminal.
		cause, _, _ := strings.Cut(err.Error(), ", error found in")
		return traces, fmt.Errorf("not valid OTLP JSON: %.120q", cause)
	}
	if traces.ResourceSpans().Len() > 0 {
		return traces, nil
	}

	// OTLP parsers skip keys that they do not know, so any other JSON ends up here.
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(document, &keys); err != nil {
		return traces, fmt.Errorf("not valid JSON: %w", err)
	}
	switch {
	case len(keys) == 0, keys["resourceSpans"] != nil, keys["resource_spans"] != nil:
		return traces, nil
	case bytes.HasPrefix(keys["result"], []byte("{")): // Jaeger's envelope, in any other form
		return parse(keys["result"])
	case keys["resourceMetrics"] != nil, keys["resourceLogs"] != nil, keys["resourceProfiles"] != nil:
		return traces, errOtherSignal
	case bytes.Contains(keys["data"], []byte(`"traceID"`)):
		return traces, errors.New("this is the Jaeger UI's own format, not OTLP JSON: download /api/v3/traces/ID instead")
	case keys["error"] != nil:
		return traces, fmt.Errorf("this is a server's error, not a trace: %.120q", keys["error"])
	}
	return traces, errNoSpansKey
}

package tracefile

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// Seal is an empty gzip member. omptel ends each write to a compressed file with it, so that the
// file's last bytes show whether it is whole, and so that a reader can begin in the middle.
const Seal = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00"

const (
	// Pieces double in size from the first, up to the largest, unless one line is longer.
	firstPiece, largestPiece = 4 << 10, 1 << 20
	// resourceBytes holds the resource at the start of a file.
	resourceBytes = 4 << 10
	lineStart     = `{"resourceSpans":[`
)

// Tail reads a growing file backwards, and never the same part twice.
type Tail struct {
	Path string

	// seen is the file as it was at the last Read, and from is where its whole lines ended.
	seen os.FileInfo
	from int64
	head []byte
	// separator ends the parts that can be read alone. It is empty if the file has only one.
	separator string
	atStart   bool
}

// BeginsWith says whether the start of the file has this text, such as the id of a process.
func (t *Tail) BeginsWith(text string) bool {
	return text != "" && bytes.Contains(t.head, []byte(text))
}

// IsAtStart says that nothing new comes before the piece that Read gave last.
func (t *Tail) IsAtStart() bool { return t.atStart }

// Read gives what has been added since the last call, in pieces of whole lines, the last piece first,
// for as long as each asks for more. What it does not get to is passed over for good. A file that is not
// written a line at a time, such as one that gzip has packed, comes whole whenever it has changed.
func (t *Tail) Read(each func(piece Input) (more bool, err error)) error {
	info, err := os.Stat(t.Path)
	if err != nil {
		return named(t.Path, err)
	}
	before := t.seen
	same := before != nil && os.SameFile(before, info)
	if same && (!info.Mode().IsRegular() || info.Size() == before.Size() && info.ModTime().Equal(before.ModTime())) {
		return nil
	}
	if t.seen = info; info.Mode().IsRegular() {
		file, err := os.Open(t.Path)
		if err != nil {
			return named(t.Path, err)
		}
		defer file.Close()
		if !same || info.Size() < before.Size() || t.separator == "" {
			t.begin(file, info.Size())
		}
		if t.separator != "" {
			return t.readBack(file, info.Size(), each)
		}
	}
	t.atStart = true
	_, err = each(File(t.Path))
	return err
}

// begin finds out how the file is divided.
func (t *Tail) begin(file *os.File, size int64) {
	t.from, t.separator = 0, ""
	stored := make([]byte, min(size, resourceBytes))
	n, _ := file.ReadAt(stored, 0) // reading the rest meets any error again
	t.head = stored[:n]
	if bytes.HasPrefix(t.head, []byte(lineStart)) {
		if _, whole := lastSeparator(file, size, "\n"); whole {
			t.separator = "\n"
		}
	} else if text, err := decode(bytes.NewReader(t.head)); err == nil {
		t.head, _ = io.ReadAll(io.LimitReader(text, resourceBytes)) // it is cut off
		if _, sealed := lastSeparator(file, size, Seal); sealed {
			t.separator = Seal
		}
	}
}

// lastSeparator returns where the last whole part ends. A part that is being written may follow it.
func lastSeparator(file *os.File, size int64, separator string) (end int64, found bool) {
	for length := int64(len(separator)); ; length = max(8*length, firstPiece) {
		start := max(size-length, 0)
		text := make([]byte, size-start)
		n, _ := file.ReadAt(text, start)
		if at := bytes.LastIndex(text[:n], []byte(separator)); at >= 0 {
			return start + int64(at+len(separator)), true
		} else if start == 0 || length >= ownLineBytes {
			return 0, false
		}
	}
}

func (t *Tail) readBack(file *os.File, size int64, each func(Input) (bool, error)) error {
	end, _ := lastSeparator(file, size, t.separator)
	from := t.from
	t.from = max(from, end)
	for length := int64(firstPiece); end > from; {
		start := max(end-length, from)
		text := make([]byte, end-start)
		if _, err := file.ReadAt(text, start); errors.Is(err, io.EOF) { // it has just been truncated
			return nil
		} else if err != nil {
			return named(t.Path, err)
		}
		if start > from {
			_, text, _ = bytes.Cut(text, []byte(t.separator))
		}
		if len(text) == 0 {
			length *= 4
			continue
		}
		end, length = end-int64(len(text)), min(2*length, largestPiece)
		t.atStart = end == from
		more, err := each(Input{t.Path, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil }})
		if !more || err != nil {
			return err
		}
	}
	return nil
}

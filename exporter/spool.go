package exporter

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/storage/tracefile"
)

const (
	// The name of a spool file is what lets Send remove it.
	spoolPrefix, spoolSuffix = "omptel-", ".spool.jsonl"
	// markerPrefix begins the empty file by which one rank tells the others that it has printed the notice.
	markerPrefix = ".omptel-told-"
	// segmentBytes is the step in which space comes back while the spool is being sent.
	segmentBytes = 64 << 20
)

func isSpoolFile(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, spoolPrefix) && strings.HasSuffix(name, spoolSuffix)
}

// spool is one process's files in the spool folder. It holds a lock on each, which keeps
// omptel send away for as long as the process lives.
type spool struct {
	dir          string
	off, madeDir bool
	ledger       *ledger
	notices      *notices
	segments     []*segment
	// unsent is the lines to try again, oldest first. Those that were refused are not among them.
	unsent []spoolLine
}

type segment struct {
	file *os.File
	size int64
	// sent has an entry for each line.
	sent []bool
	// spans counts those not yet sent.
	spans int
}

type spoolLine struct {
	extent
	segment *segment
	index   int
}

// write adds all the lines or none.
func (s *spool) write(w *lineWriter, st stage, tryAgain bool) error {
	if s.off {
		return errSpoolOff
	}
	if !s.ledger.fits(len(w.text), st) {
		return errDiskLimit
	}
	if len(s.segments) > 0 && !s.segments[len(s.segments)-1].intact() {
		s.restore()
	}
	if len(s.segments) == 0 || s.segments[len(s.segments)-1].size >= segmentBytes {
		file, err := s.createFile()
		if err != nil {
			return err
		}
		s.segments = append(s.segments, &segment{file: file})
	}
	current := s.segments[len(s.segments)-1]
	if err := s.ledger.appendLines(current.file, w.text); err != nil {
		return err
	}
	for _, line := range w.lines {
		line.offset += current.size
		if tryAgain {
			s.unsent = append(s.unsent, spoolLine{line, current, len(current.sent)})
		}
		current.sent = append(current.sent, false)
		current.spans += line.spans
	}
	current.size += int64(len(w.text))
	return nil
}

func (g *segment) intact() bool {
	info, found := statAt(g.file, g.file.Name())
	return found && info.Size() >= g.size
}

// restore writes again the files that were removed, which can still be read.
func (s *spool) restore() {
	for _, g := range slices.Clone(s.segments) {
		if g.intact() {
			continue
		}
		file, err := s.createFile()
		if err == nil {
			_, err = io.CopyN(file, io.NewSectionReader(g.file, 0, g.size), g.size)
			g.file, file = file, g.file
			_ = file.Close() // it is gone
		}
		switch {
		case err == nil:
			s.notices.restored(s.dir)
			continue
		case errors.Is(err, io.EOF):
			s.notices.spoolFailed(g.spans, errTruncated)
		default:
			s.notices.spoolFailed(g.spans, fmt.Errorf("%w: %s", errRemoved, reason(err)))
		}
		s.remove(g)
	}
}

func (s *spool) createFile() (*os.File, error) {
	name := fmt.Sprintf("%s%s-%s-%d-%s%s", spoolPrefix, time.Now().UTC().Format("20060102T150405"),
		hostName(), os.Getpid(), strings.ToLower(rand.Text()[:10]), spoolSuffix)
	create := func() (*os.File, error) {
		return os.OpenFile(filepath.Join(s.dir, name), os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o600)
	}
	file, err := create()
	// More than once, since another rank may remove the folder while it is empty.
	for try := 0; try < 3 && errors.Is(err, fs.ErrNotExist); try++ {
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return nil, err
		}
		s.madeDir = true
		file, err = create()
	}
	if err == nil {
		// Where the file system has no locks, Send cannot get one either, and removes nothing.
		_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	}
	return file, err
}

// takeUnsent gives the oldest line to try again, and its text.
func (s *spool) takeUnsent() (line spoolLine, text []byte, err error) {
	line, s.unsent = s.unsent[0], s.unsent[1:]
	text = make([]byte, line.size)
	_, err = line.segment.file.ReadAt(text, line.offset)
	return line, text, err
}

func (s *spool) markSent(line spoolLine) {
	g := line.segment
	if g.spans == 0 {
		return // its file was lost meanwhile
	}
	g.sent[line.index] = true
	if g.spans -= line.spans; g.spans == 0 {
		s.remove(g)
	}
}

func (s *spool) remove(g *segment) {
	_, _ = os.Remove(g.file.Name()), g.file.Close() // a file that stays would only repeat spans
	s.ledger.used.Add(-g.size)
	g.spans = 0
	s.segments = slices.DeleteFunc(s.segments, func(other *segment) bool { return other == g })
}

// close leaves only unsent lines in the files.
func (s *spool) close() (err error) {
	s.restore()
	for _, g := range s.segments {
		if g.spans == 0 {
			_ = os.Remove(g.file.Name()) // its first write failed
		} else if slices.Contains(g.sent, true) {
			dropLines(g.file.Name(), g.sent, nil)
		}
		err = errors.Join(err, g.file.Close())
	}
	if s.madeDir {
		_ = os.Remove(s.dir) // fails, as it should, unless the folder is empty
	}
	return err
}

// dropLines rewrites a spool file without the lines that were sent or cannot be read. If it fails,
// the file stays whole, which only repeats spans.
func dropLines(path string, sent []bool, warn func(line string)) {
	rest, err := os.CreateTemp(filepath.Dir(path), ".omptel-rest-")
	if err != nil {
		return
	}
	out := bufio.NewWriter(rest)
	index := -1
	err = tracefile.Documents(path, tracefile.Options{Warn: warn, SkipDamaged: true}, func(document []byte, _ int) error {
		if index++; index < len(sent) && sent[index] {
			return nil
		}
		_, err := out.Write(append(document, '\n'))
		return err
	})
	if errors.Join(err, out.Flush(), rest.Close()) != nil || os.Rename(rest.Name(), path) != nil {
		_ = os.Remove(rest.Name()) // hidden, and private like the spool
	}
}

// firstToTell reports whether no other process of the launch has yet said that this folder
// holds spans. A marker from before this process began is that of an earlier run.
func (s *spool) firstToTell(launch string, began time.Time) bool {
	path := filepath.Join(s.dir, fmt.Sprintf("%s%.8x", markerPrefix, sha256.Sum256([]byte(launch))))
	if info, err := os.Stat(path); err == nil && info.ModTime().Before(began.Add(-time.Minute)) {
		_ = os.Remove(path) // else the line is not said again
	}
	marker, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = marker.Close() // it is empty
	}
	return !errors.Is(err, fs.ErrExist)
}

package exporter

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
)

// stage says how much of the disk limit a batch may use.
type stage int

const (
	running   stage = iota
	finishing       // folds and roots, without which other spans make no sense
	last            // the span that counts what was lost
)

// ledger holds the counts that the router keeps and the caller's goroutine reads.
type ledger struct {
	limit int64
	// inUse says that spans are going to disk, so that the limit matters.
	inUse atomic.Bool
	used  atomic.Int64
	// Encoded spans that the router has yet to see, and those that it is about to spool.
	waitingBytes, waitingSpans, toSpoolBytes atomic.Int64

	lostFromFile, lostFromCollector atomic.Int64
	filePath                        atomic.Pointer[string]
}

var (
	errDiskLimit = errors.New("OMPTEL_DISK_LIMIT is reached")
	errSpoolOff  = errors.New("OMPTEL_SPOOL is off")
	errRemoved   = errors.New("it was removed during the run, and could not be written again")
	errTruncated = errors.New("it was truncated during the run")
)

func (l *ledger) wait(bytes, spans int) {
	l.waitingBytes.Add(int64(bytes))
	l.waitingSpans.Add(int64(spans))
}

// near reports whether three quarters of the limit are used, or will be by the spans that wait.
func (l *ledger) near(openBytes int) bool {
	const jsonGrowth = 3
	coming := int64(openBytes) + l.waitingBytes.Load() + l.toSpoolBytes.Load()
	return l.inUse.Load() && l.used.Load()+jsonGrowth*coming >= l.limit-l.limit/4
}

// fits reports whether a batch of that stage may write so many more bytes.
func (l *ledger) fits(bytes int, s stage) bool {
	const lastSpan = 4 << 10
	var reserve int64
	switch s {
	case running:
		reserve = max(min(l.limit/8, 64<<20), lastSpan)
	case finishing:
		reserve = max(min(l.limit/16, 128<<10), lastSpan) // the last span may carry a whole profile
	case last:
	}
	return l.used.Load()+int64(bytes) <= l.limit-reserve
}

// appendLines adds whole lines to a file that was opened for appending, or nothing.
func (l *ledger) appendLines(file *os.File, text []byte) error {
	written, err := file.Write(text)
	if err == nil {
		l.used.Add(int64(written))
		return nil
	}
	// Cut off the part that got in, unless another process has written since. If that fails,
	// readers pass over it.
	end, _ := file.Seek(0, io.SeekCurrent)
	if info, statErr := file.Stat(); written > 0 && statErr == nil && info.Size() == end {
		_ = file.Truncate(end - int64(written))
	}
	return err
}

// statAt reports whether the path leads to the open file, which may be nil.
func statAt(file *os.File, path string) (fs.FileInfo, bool) {
	open, openErr := file.Stat()
	named, err := os.Stat(path)
	return named, openErr == nil && err == nil && os.SameFile(open, named)
}

// hostName is fit for a file's name.
func hostName() string {
	host, _ := os.Hostname()
	return strings.ReplaceAll(host, "/", "_")
}

// reason is an error without the operation and path, for a message that names the path itself.
func reason(err error) string {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return err.Error()
}

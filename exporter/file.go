package exporter

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/omptel/omptel/config"
)

// traceFile is OMPTEL_FILE. It is appended to, so that no run overwrites another's spans.
type traceFile struct {
	// wanted is the name in the settings. path differs if another program is writing to that.
	wanted, path string
	pid          int
	ledger       *ledger
	notices      *notices

	openFile
	// diverted says why path is not the wanted one.
	diverted error
	toldPath bool
	members  memberWriter
	// patience is what is left of renamePatience.
	patience time.Duration
}

// openFile is the zero value while no file is open.
type openFile struct {
	file                     *os.File
	regular, created, locked bool
	claim                    claim
	// This process's spans take size bytes, and lie between start and end. The sidecar of a program
	// that crashed or called exec may have put its last lines among them.
	start, end, size int64
	spans            int
}

func (f *traceFile) write(text []byte, spans int, s stage) error {
	if config.Compressed(f.wanted) {
		text = f.members.compress(text)
	}
	if !f.ledger.fits(len(text), s) {
		return errDiskLimit
	}
	if f.file == nil || !f.usable() {
		if err := f.reopen(); err != nil {
			return err
		}
	}
	if err := f.ledger.appendLines(f.file, text); err != nil {
		return err
	}
	f.size += int64(len(text))
	f.end, _ = f.file.Seek(0, io.SeekCurrent) // it fails only for a pipe, which is never read back
	f.spans += spans
	if f.path != f.wanted && !f.toldPath && f.path == ownName(f.wanted, f.pid) {
		f.toldPath = true
		f.notices.diverted(f.wanted, f.path, f.diverted)
	}
	return nil
}

// usable reports whether the open file still has a name, and is ours alone.
func (f *traceFile) usable() bool {
	if !f.regular {
		return true
	}
	info, found := statAt(f.file, f.path)
	if !found {
		// A file that was renamed is followed. NFS renames an open file in place of removing it.
		moved, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", f.file.Fd()))
		if info, found = statAt(f.file, moved); !found || strings.HasPrefix(filepath.Base(moved), ".nfs") {
			return false
		}
		f.path = moved
	}
	if info.Size() < f.start+f.size {
		f.lose(errTruncated)
		f.start = info.Size()
	}
	_, err := f.claim.take()
	if err == nil && !f.locked {
		f.locked, err = lockFor(f.file, f.pid)
	}
	return err == nil
}

func (f *traceFile) lose(cause error) {
	if f.spans > 0 {
		f.notices.fileFailed(f.path, f.spans, cause)
	}
	f.ledger.used.Add(-f.size)
	f.size, f.spans = 0, 0
}

// Another rank may have begun under the name that is now ours. It leaves once its own sidecar has
// heard from MPI.
const renamePatience, renameRetry = time.Second, 10 * time.Millisecond

// rename takes this process's spans to another file. With none yet, that is opened only when needed.
func (f *traceFile) rename(wanted string) {
	if f.wanted, f.patience = wanted, renamePatience; f.spans > 0 {
		_ = f.reopen() // if it fails, the spans stay where they are
	} else if f.path != wanted {
		_ = f.close() // nothing was written
		f.path = wanted
	}
}

// reopen opens the wanted file, and copies into it what this process wrote to the one before,
// which can be read even if it was removed.
func (f *traceFile) reopen() error {
	path := f.wanted
	next, err := openTraceFile(path, f.pid)
	for ; f.patience > 0 && errors.Is(err, errInUse); f.patience -= renameRetry {
		time.Sleep(renameRetry)
		next, err = openTraceFile(path, f.pid)
	}
	if errors.Is(err, errInUse) || errors.Is(err, errUnsealed) {
		path, f.diverted = ownName(path, f.pid), err
		next, err = openTraceFile(path, f.pid)
	}
	if _, same := statAt(f.file, path); same && err == nil {
		return next.file.Close()
	}
	_, kept := statAt(f.file, f.path)
	if err == nil && f.spans > 0 {
		if next.size, err = io.Copy(next.file, io.NewSectionReader(f.file, f.start, f.end-f.start)); err != nil {
			_ = next.file.Truncate(next.start) // or else readers pass over a cut line
			_ = next.file.Close()
			next.claim.release()
		}
		next.end = next.start + next.size
	}
	switch {
	case err != nil && kept:
		return err
	case err != nil:
		f.lose(fmt.Errorf("%w: %s", errRemoved, reason(err)))
		_ = f.close() // it is gone
		return err
	case !kept && f.spans > 0:
		f.notices.restored(path)
	}
	next.spans, f.spans = f.spans, 0
	if f.claim == next.claim { // the file was removed, and its claim now stands for the next
		f.claim = claim{}
	}
	_ = f.close() // its spans are in the next
	f.openFile, f.path = next, path
	return nil
}

// close removes a file that we made and that holds nothing of use. Its error matters on network
// file systems, which may report a full disk only now.
func (f *traceFile) close() error {
	if f.spans > 0 && !f.usable() {
		_ = f.reopen() // it counts what is lost
	}
	old := f.openFile
	if f.openFile = (openFile{}); old.file == nil {
		return nil
	}
	defer old.claim.release()
	if info, found := statAt(old.file, f.path); found && old.created && old.spans == 0 && info.Size() == old.size {
		_ = os.Remove(f.path) // at worst it repeats spans
	}
	return old.file.Close()
}

// ownName puts the host and the process id before the extension.
func ownName(path string, pid int) string {
	return config.BeforeExtension(path, fmt.Sprintf("%s-%d", hostName(), pid))
}

func openTraceFile(path string, pid int) (f openFile, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return f, err
	}
	if info, statErr := os.Stat(path); statErr != nil || info.Mode().IsRegular() {
		// The claim comes first, as opening a file is what shows the last writer's lines on NFS.
		f.claim = claimOn(path)
		var made bool
		if made, err = f.claim.take(); err != nil {
			return f, err
		}
		defer func() {
			if made && err != nil {
				f.claim.release()
			}
		}()
	}
	_, err = os.Lstat(path)
	f.created = errors.Is(err, fs.ErrNotExist)
	if f.file, err = os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666); err != nil {
		return f, err
	}
	info, err := f.file.Stat()
	if f.regular = err == nil && info.Mode().IsRegular(); !f.regular {
		return f, nil
	}
	if f.locked, err = lockFor(f.file, pid); err == nil && config.Compressed(path) {
		f.start, err = checkSeal(f.file)
	} else if err == nil {
		f.start, err = endLastLine(f.file)
	}
	if err != nil {
		_ = f.file.Close() // nothing was written
	}
	return f, err
}

// endLastLine mends the file of a run that was killed in mid-line, and returns its size.
func endLastLine(file *os.File) (int64, error) {
	size, err := file.Seek(0, io.SeekEnd)
	var last [1]byte
	if n, _ := file.ReadAt(last[:], size-1); n == 1 && last[0] != '\n' {
		_, err = file.WriteString("\n")
		size++
	}
	return size, err
}

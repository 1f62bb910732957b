package status

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/storage/tracefile"
	"github.com/omptel/omptel/text/units"
)

const (
	// The files share this many bytes of text for the search for runs before their last.
	searchBytes = 64 << 20
	// Each may read this many to find its last process's heartbeat, however many files there are.
	leastBytes = 512 << 10
)

// Files is the Source for trace files and folders of them. It reads each file backwards from its end.
type Files struct {
	Paths []string
	// Warn is given a line for each file that is damaged, or too long to be searched for earlier runs.
	Warn func(line string)

	tails map[string]*tracefile.Tail
}

// Update implements Source. It also finds the files that have appeared since the last call.
func (f *Files) Update(board *Board, _ time.Time) error {
	paths, err := tracefile.FindAgain(f.Paths, f.Warn, func(path string) bool { return f.tails[path] != nil })
	if err != nil {
		return err
	}
	tails := make(map[string]*tracefile.Tail, len(paths))
	var cut []string
	for _, path := range paths {
		tail := f.tails[path]
		if tail == nil {
			tail = &tracefile.Tail{Path: path}
		}
		tails[path] = tail
		whole, err := f.read(board, tail, searchBytes/int64(len(paths)))
		switch {
		case errors.Is(err, fs.ErrNotExist): // a sidecar renames its file once it knows its rank
		case err != nil && len(paths) == 1:
			return err
		case err != nil:
			f.Warn(fmt.Sprintf("%v; the file is skipped", err))
		case !whole && f.tails[path] == nil:
			cut = append(cut, path)
		}
	}
	if f.tails = tails; len(cut) > 0 {
		f.Warn(fmt.Sprintf("only the end of %s, such as %s, was read, so earlier runs there may be missing: omptel report reads them all",
			units.Plural(int64(len(cut)), "long file", "long files"), cut[0]))
	}
	return nil
}

// read goes back until it has the last word of the file's processes, and says whether it got that far.
func (f *Files) read(board *Board, tail *tracefile.Tail, share int64) (whole bool, err error) {
	// told says of each process whether the pieces so far have all that is needed of it.
	told := map[*saved.Process]bool{}
	var bytes int64
	var unreadable error // a piece may hold only metrics, so this counts only if no piece has spans
	whole = true
	err = tail.Read(func(piece tracefile.Input) (more bool, err error) {
		size, err := board.reader.Read(piece, f.Warn, func(span *saved.Span) {
			p := board.add(span)
			// Where a process failed, its last heartbeat tells whether it had hung.
			told[span.Process] = told[span.Process] || p == nil ||
				p.beat != nil && p.beat.ID == span.ID || p.end != nil && !p.hasFailed()
		})
		bytes, unreadable = bytes+size, cmp.Or(unreadable, err)
		allTold, alone := len(told) > 0, len(told) == 1
		for process, isTold := range told {
			allTold, alone = allTold && isTold, alone && tail.BeginsWith(process.Instance)
		}
		if allTold && alone {
			return false, nil
		}
		more = bytes < share || !allTold && bytes < leastBytes
		whole = more || alone || tail.IsAtStart()
		return more, nil
	})
	if len(told) == 0 {
		err = cmp.Or(err, unreadable)
	}
	return whole, err
}

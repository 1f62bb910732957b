package tracefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// ErrNoFiles says that the folders given to Find hold no trace file.
var ErrNoFiles = errors.New("no trace files")

// List is Find for a caller that goes on after a bad file: it gives every JSON file in a folder.
func List(paths []string) ([]string, error) { return Find(paths, nil) }

// Find replaces each folder by the trace files at any depth under it, following links, and gives
// each file once. In a folder, hidden files and those that are no trace are passed over; if such a
// one is named like a trace, warn is given a line that names it.
func Find(paths []string, warn func(line string)) ([]string, error) {
	return FindAgain(paths, warn, func(string) bool { return false })
}

// FindAgain is Find, but does not open the files that are known to be traces.
func FindAgain(paths []string, warn func(line string), isKnown func(path string) bool) ([]string, error) {
	f := finder{warn: warn, isKnown: isKnown, seen: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, named(path, err)
		} else if !info.IsDir() {
			f.add(path)
		} else if err := f.walk(path); err != nil {
			return nil, err
		}
	}
	if len(f.files) == 0 {
		return nil, fmt.Errorf("%w in %s", ErrNoFiles, strings.Join(paths, ", "))
	}
	return f.files, nil
}

// namedLikeTrace also holds for a trace that was packed by any of the usual tools.
func namedLikeTrace(path string) bool {
	path = strings.ToLower(path)
	if packing := filepath.Ext(path); slices.Contains(strings.Fields(".gz .xz .zst .zstd .bz2 .lz4 .lzma .zip .7z .br .z"), packing) {
		path = strings.TrimSuffix(path, packing)
	}
	return slices.Contains([]string{".jsonl", ".json", ".ndjson"}, filepath.Ext(path))
}

// hidden is false for ".0" and its like, which the first release wrote for the ranks under `--file traces/`.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") && strings.Trim(name[1:], "0123456789") != ""
}

type finder struct {
	warn    func(line string)
	isKnown func(path string) bool
	files   []string
	seen    map[string]bool // files and folders, by their real paths
}

func (f *finder) firstVisit(path string) bool {
	path = realPath(path)
	first := !f.seen[path]
	f.seen[path] = true
	return first
}

func (f *finder) add(file string) {
	if f.firstVisit(file) {
		f.files = append(f.files, file)
	}
}

func (f *finder) walk(dir string) error {
	if !f.firstVisit(dir) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return named(dir, err)
	}
	for _, entry := range entries {
		if hidden(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil: // a link that leads nowhere
			if namedLikeTrace(path) && f.admits(path) {
				f.add(path)
			}
		case info.Mode().IsRegular() && (f.isKnown(path) || f.isTraceFile(path)):
			f.add(path)
		case info.IsDir() && !contains(path, dir): // a link upwards would bring in the folders beside this one
			if err := f.walk(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func contains(outer, inner string) bool {
	way, err := filepath.Rel(realPath(outer), realPath(inner))
	return err == nil && filepath.IsLocal(way)
}

// realPath leaves a path as it is if it has no other, as a pipe's has not.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (f *finder) isTraceFile(path string) bool {
	head, err := readHead(path)
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(head, "\uFEFF \t\r\n"), []byte("{")) && bytes.Contains(head, []byte(`"resourceSpans"`)):
		return true
	case !namedLikeTrace(path):
		return false
	case err != nil && !errors.Is(err, errPacked):
		return true // it may be one, so reading it must fail aloud
	}
	return f.admits(path)
}

// admits decides on a file that is named like a trace, but does not begin like one.
func (f *finder) admits(path string) bool {
	if f.warn == nil {
		return true
	}
	err := readToFirstSpans(path)
	if err != nil {
		f.warn(fmt.Sprintf("%v; the file is skipped", err))
	}
	return err == nil
}

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := decode(file)
	if err != nil {
		return nil, err
	}
	head, _ := io.ReadAll(io.LimitReader(text, headBytes)) // a file that is cut off still has one
	return head, nil
}

// readToFirstSpans says why a file is no trace. Its head cannot: metrics or logs may come first.
func readToFirstSpans(path string) error {
	found := errors.New("found")
	err := Read(path, Options{}, func(traces ptrace.Traces) error {
		if traces.ResourceSpans().Len() > 0 {
			return found
		}
		return nil
	})
	if errors.Is(err, found) {
		return nil
	}
	return err
}

// named puts the path before the cause, once.
func named(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

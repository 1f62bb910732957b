package program

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	loaderTimeout = 30 * time.Second // a cold parallel file system is slow
	maxPathBytes  = 4096
	shell         = "/bin/sh"
)

// Library is a shared library that a program loads at its start.
type Library struct {
	// Name is what the program asks for, such as "libomp.so.5".
	Name string
	// Path is the file that the loader picks, or empty if it finds none.
	Path string
}

// Libraries lists libraries in the order in which they are loaded.
type Libraries []Library

// Stem is the library's name without folder and version: "libomp" for libomp.so, libomp.so.5 and
// libomp-19.so.5, and for libomp-a34b3233.so.5 too, which is how Python's wheels rename it.
func (l Library) Stem() string {
	stem, _, _ := strings.Cut(filepath.Base(l.Name), ".so")
	return versionSuffix.ReplaceAllString(stem, "")
}

var versionSuffix = regexp.MustCompile(`-([0-9]+|[0-9a-f]{8})$`)

// Find returns the first library with this Stem.
func (all Libraries) Find(stem string) (Library, bool) {
	for _, library := range all {
		if library.Stem() == stem {
			return library, true
		}
	}
	return Library{}, false
}

// Has reports whether Find finds one.
func (all Libraries) Has(stem string) bool {
	_, found := all.Find(stem)
	return found
}

// Mapped returns the files whose code is in a process, given the text of its /proc/PID/maps.
// The executable is among them, and links are resolved.
func Mapped(maps []byte) Libraries {
	var all Libraries
	for line := range strings.Lines(string(maps)) {
		fields := strings.Fields(line)
		if start := strings.IndexByte(line, '/'); start >= 0 && len(fields) > 1 && strings.Contains(fields[1], "x") {
			path := strings.TrimSuffix(strings.TrimSuffix(line[start:], "\n"), " (deleted)")
			all = append(all, Library{Name: filepath.Base(path), Path: path})
		}
	}
	return slices.Compact(all)
}

// Inspect returns the libraries that the program or library at path loads, directly or not, in this
// process's environment. It asks the program's own loader, as ldd does, and so agrees with it on
// every search rule. A static program has none; a script is an error.
func Inspect(path string) (Libraries, error) {
	// $ORIGIN is the folder of the file itself, and the loader does not follow links for it.
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	loader, err := loaderOf(path)
	if err != nil || loader == "" {
		return nil, err
	}
	// Only glibc's loader is known to list the libraries in place of running the program.
	if !strings.HasPrefix(filepath.Base(loader), "ld-linux") {
		return nil, fmt.Errorf("%s does not use glibc's loader, but %q", path, loader)
	}
	ctx, cancel := context.WithTimeout(context.Background(), loaderTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, loader, path)
	cmd.Env = append(os.Environ(), "LD_TRACE_LOADED_OBJECTS=1")
	listing, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the libraries of %s: %w", path, err)
	}
	return parseListing(string(listing)), nil
}

func loaderOf(path string) (string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return "", fmt.Errorf("%s is not an ELF program: %w", path, err)
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(io.LimitReader(segment.Open(), maxPathBytes))
			return string(bytes.TrimRight(name, "\x00")), err
		}
	}
	// A library names no loader, and the shell's will do. A static program needs no library.
	if needed, _ := file.ImportedLibraries(); len(needed) > 0 && path != shell {
		return loaderOf(shell)
	}
	return "", nil
}

// parseListing reads lines of three forms: "name => path (0x7f...)", "name => not found" and
// "path (0x7f...)".
func parseListing(listing string) Libraries {
	var all Libraries
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		if address := strings.LastIndex(line, " (0x"); address >= 0 {
			line = line[:address]
		}
		switch name, path, searched := strings.Cut(line, " => "); {
		case path == "not found":
			all = append(all, Library{Name: name})
		case searched:
			all = append(all, Library{Name: name, Path: path})
		case !strings.HasPrefix(name, "linux-vdso"):
			all = append(all, Library{Name: name, Path: name})
		}
	}
	return all
}

package config

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// FileOf is the absolute path of a process's trace file, or empty if OMPTEL_FILE is not set.
func (c Config) FileOf(pid int, launch Launch) string {
	if c.filePattern == "" {
		return ""
	}
	rank := strings.TrimPrefix(launch.World+"."+strconv.Itoa(launch.Rank), ".")
	name := absolute(strings.NewReplacer("%%", "%", "%p", strconv.Itoa(pid), "%r", rank).Replace(c.filePattern))
	if info, err := os.Stat(name); strings.HasSuffix(c.filePattern, "/") || err == nil && info.IsDir() {
		name = filepath.Join(name, "trace.jsonl")
	}
	if marks := strings.ReplaceAll(c.filePattern, "%%", ""); launch.Launcher == "" || strings.Contains(marks, "%p") || strings.Contains(marks, "%r") {
		return name
	}
	return BeforeExtension(name, rank)
}

// Compressed reports whether a trace file of this name is written with gzip.
func Compressed(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// BeforeExtension makes t.PART.jsonl of t.jsonl, and t.PART.jsonl.gz of t.jsonl.gz.
func BeforeExtension(path, part string) string {
	stem := strings.TrimSuffix(path, filepath.Ext(path))
	if Compressed(path) {
		stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	}
	return stem + "." + part + path[len(stem):]
}

// absolute expands ~, which a shell leaves in quotes and in --file=~/t.jsonl. If the working
// directory is gone the path stays as it is, and writing says so.
func absolute(path string) string {
	if inHome(path) {
		path = os.Getenv("HOME") + path[1:]
	}
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

func inHome(path string) bool { return path == "~" || strings.HasPrefix(path, "~/") }

func anyPath() syntax[string] {
	return syntax[string]{"a path, which may begin with ~ only if HOME is set", func(text string) (string, bool) {
		return text, !inHome(text) || os.Getenv("HOME") != ""
	}}
}

// filePath refuses the names of descriptors: the sidecar would find its own, not the program's.
func filePath() syntax[string] {
	return syntax[string]{"the name of a file or folder, not of a descriptor, and ~ only if HOME is set", func(text string) (string, bool) {
		_, ok := anyPath().parse(text)
		name := filepath.Clean(text)
		isStream := slices.Contains([]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"}, name)
		return text, ok && !isStream && !strings.HasPrefix(name, "/dev/fd/") && !strings.HasPrefix(name, "/proc/self/fd/")
	}}
}

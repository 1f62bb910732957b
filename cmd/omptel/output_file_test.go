package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func writing(text string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, result)
	}
}

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "report"), filepath.Join(dir, "latest")
	testkit.Must(t, errors.Join(os.WriteFile(path, []byte("the old report"), 0o600), os.Symlink("report", link)))
	state := func() []any {
		content, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		entries, _ := os.ReadDir(dir)
		return []any{string(content), info.Mode(), len(entries)}
	}
	for _, name := range []string{link, filepath.Join(dir, "absent")} {
		err := replaceFile(name, writing("half of", io.ErrShortWrite))
		expect.Equal(t, "the error is passed on", errors.Is(err, io.ErrShortWrite), true)
		expect.Equal(t, "after a failure", state(), []any{"the old report", os.FileMode(0o600), 2})
	}
	testkit.Must(t, replaceFile(link, writing("a new one", nil)))
	expect.Equal(t, "after a success", state(), []any{"a new one", os.FileMode(0o600), 2})

	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	testkit.Must(t, err)
	expect.Equal(t, "a copy fails", copyDraft(file, writing("half of", io.ErrShortWrite)) != nil, true)
	expect.Equal(t, "after a failed copy", state()[0], "a new one")
	testkit.Must(t, copyDraft(file, writing("short", nil)))
	expect.Equal(t, "after a copy", state()[0], "short")
}

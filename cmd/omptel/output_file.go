package main

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// replaceFile fills a draft, and gives it the path's name only when it is whole. The file keeps its
// permissions, and a symbolic link keeps pointing at it.
func replaceFile(path string, fill func(io.Writer) error) error {
	// Opening the file refuses one that is read-only, which a rename would not.
	old, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(path); err != nil {
			return renameDraft(path, nil, fill)
		}
		old, err = os.Create(path) // The path is a link to a file that does not exist yet.
	}
	if err != nil {
		return err
	}
	defer old.Close()
	info, err := old.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() { // A pipe or a device has no content to lose.
		return fill(old)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if err := renameDraft(path, info, fill); !errors.Is(err, errNoDraft) {
		return err
	}
	return copyDraft(old, fill)
}

var errNoDraft = errors.New("its folder does not allow new files")

func renameDraft(path string, old fs.FileInfo, fill func(io.Writer) error) error {
	draft, err := os.Create(filepath.Join(filepath.Dir(path), ".omptel-"+rand.Text()+".tmp"))
	if errors.Is(err, fs.ErrPermission) {
		return errNoDraft
	} else if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if old != nil {
		_ = draft.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	if err := errors.Join(fill(draft), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// copyDraft is for a file that the user may write, in a folder that they may not.
func copyDraft(file *os.File, fill func(io.Writer) error) error {
	draft, err := os.CreateTemp("", "omptel-report-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := fill(draft); err != nil {
		return err
	}
	if _, err := draft.Seek(0, io.SeekStart); err != nil {
		return err
	}
	size, err := io.Copy(file, draft)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Close())
}

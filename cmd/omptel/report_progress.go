package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

const progressInterval = 200 * time.Millisecond

func readWithProgress(files []string, skipped func(line string), each func(*saved.Span)) error {
	return withProgress(skipped, func(options saved.Options) error { return saved.Read(files, options, each) })
}

// withProgress calls read, and on a terminal shows how far it is if that takes a while.
func withProgress(skipped func(line string), read func(saved.Options) error) error {
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	lastShown, showing := time.Now(), false
	erase := func() {
		if showing {
			fmt.Fprint(os.Stderr, "\r\x1b[K")
		}
		showing = false
	}
	defer erase()
	return read(saved.Options{
		Warn: func(line string) {
			erase()
			warn("%s", line)
			skipped(line)
		},
		Progress: func(done, total int64) {
			if !terminal || time.Since(lastShown) < progressInterval {
				return
			}
			erase()
			fmt.Fprintf(os.Stderr, "omptel: read %s", units.Bytes(done))
			if done <= total { // a pipe or a download has no size
				fmt.Fprintf(os.Stderr, " of %s", units.Bytes(total))
			}
			lastShown, showing = time.Now(), true
		},
	})
}

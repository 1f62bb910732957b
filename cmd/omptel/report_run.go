package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/view"
)

// keepSpansForReport gives `run --report` a temporary trace file, unless the user has named one.
func (o *runOptions) keepSpansForReport() (remove func(), err error) {
	if !o.report || o.file != "" || strings.TrimSpace(os.Getenv("OMPTEL_FILE")) != "" {
		return func() {}, nil
	}
	dir, err := os.MkdirTemp("", config.TemporaryFolder)
	if err != nil {
		return nil, fmt.Errorf("--report needs --file or a temporary folder: %w", err)
	}
	o.file = filepath.Join(strings.ReplaceAll(dir, "%", "%%"), "%p.jsonl")
	return func() { _ = os.RemoveAll(dir) }, nil
}

// printRunReport sums up the run that began at start. It writes to stderr, as stdout is the
// program's, and a failure leaves the exit status as it is.
func printRunReport(files []string, start time.Time) {
	if len(files) == 0 {
		warn("there is no report, as no trace file was written on this host")
		return
	}
	builder := report.NewBuilder()
	builder.AsOneRun = true
	err := readWithProgress(files, builder.Skipped, func(span *saved.Span) {
		if span.End >= start.UnixNano() { // the files may hold earlier runs too
			builder.Add(span)
		}
	})
	if err == nil {
		fmt.Fprintln(os.Stderr)
		err = view.Brief(os.Stderr, builder.Report())
	}
	if err != nil {
		warn("there is no report: %v", err)
	}
}

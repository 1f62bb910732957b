package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

const defaultReportRows = 10

// reportOutput has the flags that report and compare share.
type reportOutput struct {
	format, path string
	top          int
	// brief says that --top was not given.
	brief bool
	table string // only report has this flag
}

func (o *reportOutput) addFlags(cmd *cobra.Command, formats string) {
	flags := cmd.Flags()
	flags.StringVar(&o.format, "format", "", "write `FORMAT`: "+formats+" (default: chosen by the extension of the -o file, or text)")
	flags.StringVarP(&o.path, "output", "o", "", "write to `FILE`, not to standard output")
	flags.IntVar(&o.top, "top", defaultReportRows, "show at most `N` rows in each table of text, or all if 0")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		o.brief = !flags.Changed("top")
		if o.top < 0 {
			return fmt.Errorf("--top is %d: give a number of rows, or 0 for all", o.top)
		}
		return nil
	}
}

// write leaves an earlier file as it was unless all of the new one could be written.
func (o reportOutput) write(stdout io.Writer, render func(io.Writer) error) error {
	if o.path == "" || o.path == "-" || isStandardOutput(o.path) {
		return renderBuffered(stdout, render)
	}
	if err := replaceFile(o.path, func(w io.Writer) error { return renderBuffered(w, render) }); err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, err)
	}
	return nil
}

func isStandardOutput(path string) bool {
	named, err := os.Stat(path)
	if err != nil {
		return false
	}
	stdout, err := os.Stdout.Stat()
	return err == nil && os.SameFile(named, stdout)
}

func (o reportOutput) chosenFormat() string {
	if o.format != "" {
		return strings.ToLower(strings.TrimSpace(o.format))
	}
	switch strings.ToLower(filepath.Ext(o.path)) {
	case ".html", ".htm":
		return "html"
	case ".json":
		return "json"
	case ".pprof":
		return "pprof"
	case ".csv":
		return "csv"
	}
	if o.table != "" {
		return "csv"
	}
	return "text"
}

// check refuses, before any time is spent on reading, an output that would replace a trace or cannot be made.
func (o reportOutput) check(inputs []string) error {
	if _, err := os.Stat(filepath.Dir(o.path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, err)
	}
	output, err := os.Stat(o.path)
	if err != nil {
		return nil
	}
	for _, path := range inputs {
		if input, err := os.Stat(path); err == nil && os.SameFile(input, output) {
			return fmt.Errorf("%s is one of the files to read: write the report somewhere else", o.path)
		}
	}
	return nil
}

func renderBuffered(w io.Writer, render func(io.Writer) error) error {
	buffered := bufio.NewWriter(w)
	if err := render(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

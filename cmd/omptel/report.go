package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/omptel/omptel/internal/tracefile"
	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/perfetto"
	"github.com/omptel/omptel/report/view"
)

const (
	defaultReportRows = 10
	// reportGCPercent keeps the peak near what is really held, not twice it: login nodes limit memory.
	reportGCPercent = 30
)

type reportOptions struct {
	format, output string
	top            int
}

func newReportCommand() *cobra.Command {
	var options reportOptions
	cmd := &cobra.Command{
		Use:   "report PATH...",
		Short: "Say where the time and the data went, and what to fix",
		Long: `report sums up trace files, spools and folders of them, by source line, variable,
device and rank, and lists what to fix. It also reads what the collector's file
exporter writes and what Jaeger's /api/v3/traces returns, gzipped or not.`,
		Example: `  omptel report trace.jsonl
  omptel report traces/ -o report.html
  omptel report traces/ --format perfetto -o timeline.json`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name a trace file or a folder of them; 'omptel run --file FILE' writes one")
			}
			debug.SetGCPercent(reportGCPercent)
			return options.write(cmd.OutOrStdout(), paths)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.format, "format", "", "`FORMAT` is text, json, html or perfetto (default: html or json if -o ends so, else text)")
	flags.StringVarP(&options.output, "output", "o", "", "write to `FILE`, not to standard output")
	flags.IntVar(&options.top, "top", defaultReportRows, "show at most `N` rows in each table of text, or all if 0")
	return cmd
}

func (o reportOptions) write(stdout io.Writer, paths []string) error {
	if o.top < 0 {
		return fmt.Errorf("--top is %d: give a number of rows, or 0 for all", o.top)
	}
	builder := report.NewBuilder()
	add := builder.Add
	var render func(io.Writer) error
	switch o.chosenFormat() {
	case "text":
		render = func(w io.Writer) error { return view.Text(w, builder.Report(), o.top) }
	case "html":
		render = func(w io.Writer) error { return view.HTML(w, builder.Report()) }
	case "json":
		render = func(w io.Writer) error {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(builder.Report())
		}
	case "perfetto":
		timeline, err := perfetto.New()
		if err != nil {
			return err
		}
		defer timeline.Close()
		add, render = timeline.Add, timeline.Write
	default:
		return fmt.Errorf("unknown --format %q: use text, json, html or perfetto", o.format)
	}

	files, err := tracefile.Find(paths, func(line string) {
		warn("%s", line)
		builder.Skipped(line)
	})
	if err != nil {
		return err
	}
	if err := o.checkOutput(files); err != nil {
		return err
	}
	if err := readWithProgress(files, builder.Skipped, add); err != nil {
		return err
	}
	if o.output == "" || o.output == "-" {
		return renderBuffered(stdout, render)
	}
	// The file is made only now, so that bad input leaves an earlier report as it was.
	file, err := os.Create(o.output)
	if err != nil {
		return err
	}
	return errors.Join(renderBuffered(file, render), file.Close())
}

func (o reportOptions) chosenFormat() string {
	if o.format != "" {
		return strings.ToLower(strings.TrimSpace(o.format))
	}
	switch strings.ToLower(filepath.Ext(o.output)) {
	case ".html", ".htm":
		return "html"
	case ".json":
		return "json"
	}
	return "text"
}

// checkOutput refuses, before any time is spent on reading, an output that would replace a trace or cannot be made.
func (o reportOptions) checkOutput(inputs []string) error {
	if _, err := os.Stat(filepath.Dir(o.output)); err != nil {
		return fmt.Errorf("cannot write %s: %w", o.output, err)
	}
	output, err := os.Stat(o.output)
	if err != nil {
		return nil
	}
	for _, path := range inputs {
		if input, err := os.Stat(path); err == nil && os.SameFile(input, output) {
			return fmt.Errorf("%s is one of the files to read: write the report somewhere else", o.output)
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

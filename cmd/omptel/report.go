package main

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/flat"
	"github.com/omptel/omptel/report/perfetto"
	"github.com/omptel/omptel/report/pprof"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/timeline"
	"github.com/omptel/omptel/report/view"
	"github.com/omptel/omptel/report/waits"
)

const (
	// reportGCPercent keeps the peak near what is really held, not twice it: login nodes limit memory.
	reportGCPercent = 20
	reportFormats   = "text, json, html, csv, perfetto or pprof"
)

func newReportCommand() *cobra.Command {
	var input reportInput
	var output reportOutput
	cmd := &cobra.Command{
		Use:   "report PATH...",
		Short: "Say where the time and the data went, and what to fix",
		Long: `report says where a run's time went, by source line, variable, device and rank, and
lists what to fix. A PATH is a trace file or a folder of them, gzipped or not. It can
also be a spool folder, or a file that the OpenTelemetry Collector wrote. With --jaeger
and --run, the run is read from Jaeger.`,
		Example: `  omptel report trace.jsonl
  omptel report traces/ -o report.html
  omptel report traces/ --format perfetto -o timeline.json
  omptel report traces/ --format pprof -o calls.pprof
  omptel report traces/ --format csv --table steps
  omptel report --jaeger http://localhost:16686 --run ID`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			input.paths, input.run = paths, strings.TrimSpace(input.run)
			switch {
			case input.jaeger == "" && len(paths) == 0:
				return errors.New("name a trace file or a folder of them; 'omptel run --file FILE' writes one")
			case input.jaeger != "" && len(paths) > 0:
				return fmt.Errorf("give either --jaeger or paths such as %s, not both", paths[0])
			case input.jaeger != "" && input.run == "":
				return errors.New("--jaeger needs --run ID, the value of omptel.run.id on any span of the run")
			}
			debug.SetGCPercent(reportGCPercent)
			return writeReport(cmd.OutOrStdout(), input, output)
		},
	}
	output.addFlags(cmd, reportFormats)
	top := cmd.Flags().Lookup("top")
	top.Usage, top.DefValue = "show every table, with at most `N` rows, or all rows if 0 (default: a summary of two screens)", "0"
	cmd.Flags().StringVar(&output.table, "table", "", "write the table `NAME` as csv: "+flat.Names)
	cmd.Flags().StringVar(&input.jaeger, "jaeger", "", "read the run from the Jaeger whose web page is at `URL`")
	cmd.Flags().StringVar(&input.run, "run", "", "report only on the run with this `ID`")
	return cmd
}

func writeReport(stdout io.Writer, input reportInput, output reportOutput) error {
	if format := output.chosenFormat(); output.table != "" && format != "csv" {
		return fmt.Errorf("--table is for --format csv, not %s", format)
	}
	builder := report.NewBuilder()
	add := builder.Add
	var render func(io.Writer) error
	switch output.chosenFormat() {
	case "text":
		render = func(w io.Writer) error { return view.Text(w, builder.Report(), output.top) }
		if output.brief {
			render = func(w io.Writer) error { return view.Brief(w, builder.Report()) }
		}
	case "json":
		render = func(w io.Writer) error { return writeJSON(w, builder.Report()) }
	case "html":
		rows := timeline.NewBuilder()
		add = func(span *saved.Span) { builder.Add(span); rows.Add(span) }
		render = func(w io.Writer) error { return view.HTML(w, builder.Report(), rows.Pictures(builder.ClockOffsets())) }
	case "csv":
		if output.table == "" {
			return errors.New("csv needs --table with one of " + flat.Names)
		}
		table, err := flat.New(output.table, builder)
		if err != nil {
			return err
		}
		defer table.Close()
		add, render = table.Add, table.Write
	case "pprof":
		builder.ByProcess = true
		render = func(w io.Writer) error { return pprof.Write(w, builder.Report()) }
	case "perfetto":
		events, err := perfetto.New()
		if err != nil {
			return err
		}
		defer events.Close()
		clocks := waits.New()
		add = func(span *saved.Span) { clocks.Add(span); events.Add(span) }
		render = func(w io.Writer) error { return events.Write(w, clocks.Offsets()) }
	default:
		return fmt.Errorf("unknown --format %q: use %s", output.format, reportFormats)
	}
	if err := input.read(output, builder, add); err != nil {
		return err
	}
	return output.write(stdout, render)
}

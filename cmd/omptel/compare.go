package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/report/view"
	"github.com/omptel/omptel/text/units"
)

const (
	compareFormats = "text, json or html"
	exitSlower     = 3
)

type compareOptions struct {
	reportOutput
	jaeger    string
	failAbove percentage
}

func newCompareCommand() *cobra.Command {
	var options compareOptions
	cmd := &cobra.Command{
		Use:   "compare BEFORE AFTER",
		Short: "Say what made one run slower or faster than another",
		Long: `compare gives the change in wall time between two runs, the functions, lines,
variables and MPI calls that account for it, and the findings that came or went.
Each run is a trace file or a folder of them, or with --jaeger a run's id.`,
		Example: `  omptel compare before.jsonl after.jsonl
  omptel compare before/ after/ -o comparison.html
  omptel compare --fail-above 5 main/ branch/`,
		RunE: func(cmd *cobra.Command, runs []string) error {
			if len(runs) != 2 {
				return usageError(cmd, fmt.Errorf("name two runs, not %d: each is one file, or the folder with its ranks' files", len(runs)))
			}
			debug.SetGCPercent(reportGCPercent)
			return options.compare(cmd.OutOrStdout(), runs[0], runs[1])
		},
	}
	options.addFlags(cmd, compareFormats)
	cmd.Flags().StringVar(&options.jaeger, "jaeger", "", "read the runs from the Jaeger whose web page is at `URL`")
	cmd.Flags().Var(&options.failAbove, "fail-above", "exit with status 3 if the wall time grew by more than `PERCENT`")
	return cmd
}

func (o compareOptions) compare(stdout io.Writer, before, after string) error {
	render, known := map[string]func(io.Writer, *compare.Comparison) error{
		"text": func(w io.Writer, c *compare.Comparison) error { return view.ComparisonText(w, c, o.top) },
		"json": func(w io.Writer, c *compare.Comparison) error { return writeJSON(w, c) },
		"html": view.ComparisonHTML,
	}[o.chosenFormat()]
	if !known {
		return fmt.Errorf("unknown --format %q: use %s", o.format, compareFormats)
	}
	earlier, err := o.runsIn(before)
	if err != nil {
		return err
	}
	later := earlier
	if before != after {
		if later, err = o.runsIn(after); err != nil {
			return err
		}
	} else if len(later) > 1 { // `run --file` appends, so one file may hold both
		earlier = later[:len(later)-1]
		warn("%s has %d runs, and its last two are compared", before, len(later))
	}
	c := compare.Runs(&earlier[len(earlier)-1], &later[len(later)-1])
	for i, runs := range [][]report.Run{earlier, later} {
		if len(runs) > 1 && before != after {
			warn("%s has %d runs, and its last is compared", []string{before, after}[i], len(runs))
		}
	}
	if err := o.write(stdout, func(w io.Writer) error { return render(w, c) }); err != nil {
		return err
	}
	return o.failAbove.judge(c)
}

func (o compareOptions) runsIn(name string) ([]report.Run, error) {
	input := reportInput{paths: []string{name}}
	if o.jaeger != "" {
		input = reportInput{jaeger: o.jaeger, run: strings.TrimSpace(name)}
	}
	builder := report.NewBuilder()
	if err := input.read(o.reportOutput, builder, builder.Add); err != nil {
		return nil, err
	}
	return builder.Report().Runs, nil
}

// percentage is the value of --fail-above.
type percentage struct {
	text  string
	share float64
}

func (p *percentage) String() string { return p.text }
func (p *percentage) Type() string   { return "percent" }

func (p *percentage) Set(text string) error {
	text = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%"))
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || value < 0 {
		return errors.New("give a percentage of 0 or more, such as 5")
	}
	*p = percentage{text, value / 100}
	return nil
}

func (p *percentage) judge(c *compare.Comparison) error {
	switch growth := float64(c.WallTime.After)/float64(max(1, c.WallTime.Before)) - 1; {
	case p.text == "":
	case c.Runs.After.Unfinished:
		return errors.New("the later run failed or did not end, so its wall time cannot pass --fail-above")
	case c.Runs.Before.Unfinished:
		return errors.New("the earlier run failed or did not end, so its wall time is no baseline for --fail-above")
	case growth > p.share:
		return exitError{exitSlower, fmt.Errorf("the wall time grew by %s, which is above %s%%", units.Percent(growth), p.text)}
	}
	return nil
}

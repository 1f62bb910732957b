package main

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/report/view"
	"github.com/omptel/omptel/text/units"
)

const (
	compareFormats = "text, json or html"
	exitGateFailed = 3
)

type compareOptions struct {
	reportOutput
	jaeger string
	last   int
	gate   compare.Gate
}

func newCompareCommand() *cobra.Command {
	var options compareOptions
	cmd := &cobra.Command{
		Use:   "compare BEFORE AFTER",
		Short: "Say what made one run slower or faster than another",
		Long: `compare gives the change in wall time between two runs, the functions, lines,
variables and MPI calls that account for it, and the findings that came or went.
Each run is a trace file or a folder of them, or with --jaeger a run's id.

With --fail-above or --fail-on-new-finding, it exits with status 3 if the later run
is worse, which makes it a gate for CI. MEASURE is wall (the default), copied (bytes
to and from devices), launches, memory, messages or mpi_bytes. Wall time is noisy,
so to limit it, trace each version several times and use --last.`,
		Example: `  omptel compare before.jsonl after.jsonl
  omptel compare before/ after/ -o comparison.html
  omptel compare --fail-above copied=0 --fail-on-new-finding main/ branch/
  omptel compare --fail-above 5 --last 6 main/ branch/`,
		RunE: func(cmd *cobra.Command, runs []string) error {
			if len(runs) != 2 {
				return usageError(cmd, fmt.Errorf("name two runs, not %d: a run is one file, or the folder that has its ranks' files", len(runs)))
			}
			if options.last < 1 {
				return fmt.Errorf("--last is %d: give a number of runs, such as 6", options.last)
			}
			debug.SetGCPercent(reportGCPercent)
			return options.compare(cmd.OutOrStdout(), runs[0], runs[1])
		},
	}
	options.addFlags(cmd, compareFormats)
	cmd.Flags().StringVar(&options.jaeger, "jaeger", "", "read the runs from the Jaeger whose web page is at `URL`")
	cmd.Flags().Func("fail-above", "exit with status 3 if the growth is above this limit, given as `[MEASURE=]PERCENT`; may be repeated", func(text string) error {
		limit, err := compare.ParseLimit(text)
		options.gate.Limits = append(options.gate.Limits, limit)
		return err
	})
	cmd.Flags().BoolVar(&options.gate.NoNewFinding, "fail-on-new-finding", false, "exit with status 3 if the later run has a new finding")
	cmd.Flags().IntVar(&options.last, "last", 1, "use the last `N` runs in both BEFORE and AFTER, and test whether a change in time is real")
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
	earlier, later, err := o.sides(before, after)
	if err != nil {
		return err
	}
	c := compare.Sides(earlier, later)
	if err := o.write(stdout, func(w io.Writer) error { return render(w, c) }); err != nil {
		return err
	}
	if caution := o.gate.Caution(c); caution != "" {
		warn("%s", caution)
	}
	failures, err := o.gate.Judge(c)
	if err != nil {
		return err
	}
	if len(failures) == 0 {
		if passed := o.gate.Passed(c); passed != "" {
			warn("%s", passed)
		}
		return nil
	}
	for _, failure := range failures {
		warn("%s", failure)
	}
	return exitError{code: exitGateFailed}
}

// sides returns the last runs of each path. `run --file` appends, so both paths may hold the same runs.
// The earlier side then has those that the later does not, if there are any.
func (o compareOptions) sides(before, after string) (earlier, later []*report.Run, err error) {
	inBefore, err := o.runsIn(before)
	if err != nil {
		return nil, nil, err
	}
	inAfter := inBefore
	if before != after { // A pipe can be read only once.
		if inAfter, err = o.runsIn(after); err != nil {
			return nil, nil, err
		}
	}
	last := func(runs []*report.Run) []*report.Run { return runs[max(0, len(runs)-o.last):] }
	later = last(inAfter)
	others := slices.DeleteFunc(slices.Clone(inBefore), func(run *report.Run) bool {
		return slices.ContainsFunc(later, func(taken *report.Run) bool { return compare.SameRun(run, taken) })
	})
	earlier = last(others)
	switch {
	case len(others) == 0 && o.last > 1:
		return nil, nil, fmt.Errorf("%s has only runs that are also the last %d of %s, so there is no earlier run to compare them with", before, len(later), after)
	case len(others) == 0:
		earlier = later // The comparison says so, and a gate refuses it.
	case o.last == 1 && len(others) < len(inBefore) && len(inBefore) == len(inAfter):
		warn("%s has %d runs, and its last two are compared", before, len(inBefore))
	default:
		o.sayWhichRuns(before, len(others))
		o.sayWhichRuns(after, len(inAfter))
	}
	return earlier, later, nil
}

func (o compareOptions) sayWhichRuns(path string, runs int) {
	if runs < o.last {
		warn("%s has only %s to compare, not %d", path, units.Plural(int64(runs), "run", "runs"), o.last)
	} else if o.last == 1 && runs > 1 {
		warn("%s has %d runs, and its last is compared", path, runs)
	}
}

func (o compareOptions) runsIn(name string) (runs []*report.Run, err error) {
	input := reportInput{paths: []string{name}}
	if o.jaeger != "" {
		input = reportInput{jaeger: o.jaeger, run: strings.TrimSpace(name)}
	}
	builder := report.NewBuilder()
	if err := input.read(o.reportOutput, builder, builder.Add); err != nil {
		return nil, err
	}
	for _, run := range builder.Report().Runs {
		runs = append(runs, &run)
	}
	return runs, nil
}

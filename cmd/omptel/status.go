package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/status"
	"github.com/omptel/omptel/storage/jaeger"
)

type statusOptions struct {
	paths               []string
	jaeger, run, format string
	watch               bool
}

// statusAnswer is the JSON of `omptel status`.
type statusAnswer struct {
	Runs []status.Run `json:"runs"`
}

func newStatusCommand() *cobra.Command {
	var options statusOptions
	cmd := &cobra.Command{
		Use:   "status PATH...",
		Short: "Say what each run is doing now",
		Long: `status says whether each run is running, stalled, silent, ended or failed. It gives the
current step, the steps a second now and earlier, and where the time has gone lately. If
ranks are stalled, it says where they are and for whom they wait.

It reads only the ends of trace files, so it is quick however long the run. With --jaeger
and no --run, it lists your recent runs.`,
		Example: `  omptel status traces/
  omptel status --watch traces/
  omptel status --jaeger http://localhost:16686`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			options.paths, options.run = paths, strings.TrimSpace(options.run)
			options.format = strings.ToLower(strings.TrimSpace(options.format))
			switch {
			case options.jaeger == "" && len(paths) == 0:
				return errors.New("name a trace file, a folder of them, or --jaeger URL")
			case options.jaeger != "" && len(paths) > 0:
				return fmt.Errorf("give either --jaeger or paths such as %s, not both", paths[0])
			case options.format != "text" && options.format != "json":
				return fmt.Errorf("unknown --format %q: use text or json", options.format)
			}
			return options.show(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.watch, "watch", false, "keep showing the status until interrupted; if the output is not a terminal, print a line for each change")
	flags.StringVar(&options.format, "format", "text", "write `FORMAT`: text or json")
	flags.StringVar(&options.jaeger, "jaeger", "", "read from the Jaeger whose web page is at `URL`")
	flags.StringVar(&options.run, "run", "", "show only the run with this `ID`")
	return cmd
}

func (o statusOptions) show(stdout io.Writer) error {
	warnings := newWarnings()
	board := &status.Board{Run: o.run}
	var source status.Source = &status.Files{Paths: o.paths, Warn: warnings.add}
	if o.jaeger != "" {
		client, err := jaeger.New(o.jaeger)
		if err != nil {
			return err
		}
		if source = (&status.Jaeger{Client: client, Warn: warnings.add}); o.run == "" {
			board.User = config.UserName()
		}
	}
	look := func() ([]status.Run, error) {
		// Runs are judged by when the reading began, so that a slow reading makes none look silent.
		now := time.Now()
		err := source.Update(board, now)
		runs := board.Runs(now)
		if err == nil && len(runs) == 0 {
			err = noRunError(o.whyNoRun(board.User))
		}
		return runs, err
	}
	if o.watch {
		return watchStatus(stdout, look, warnings, o.format == "json")
	}

	runs, err := look()
	warnings.print()
	if _, none := errors.AsType[noRunError](err); none && board.User != "" { // an empty list is an answer
		warn("%v", err)
	} else if err != nil {
		return err
	}
	if o.format == "json" {
		return writeJSON(stdout, statusAnswer{runs})
	}
	for _, line := range status.Paragraphs(runs) {
		if _, err := fmt.Fprintln(stdout, line); err != nil {
			return err
		}
	}
	return nil
}

// noRunError says that the input could be read, and has nothing to show.
type noRunError string

func (e noRunError) Error() string { return string(e) }

func (o statusOptions) whyNoRun(user string) string {
	switch {
	case user != "":
		return fmt.Sprintf("Jaeger has no recent run of the user %s; --run ID shows anyone's", user)
	case o.run != "":
		return fmt.Sprintf("there is no run %q, or it has sent nothing yet", o.run)
	}
	return "there are no omptel spans in " + strings.Join(o.paths, ", ") + "; a run that has just begun sends its first spans within 6 s"
}

// warnings holds each line once, since a watch meets the same trouble at every look.
type warnings struct {
	seen    map[string]bool
	lines   []string
	printed int
}

func newWarnings() *warnings { return &warnings{seen: map[string]bool{}} }

func (w *warnings) add(line string) {
	if !w.seen[line] {
		w.seen[line], w.lines = true, append(w.lines, line)
	}
}

// print writes those that are new to stderr.
func (w *warnings) print() {
	for ; w.printed < len(w.lines); w.printed++ {
		warn("%s", w.lines[w.printed])
	}
}

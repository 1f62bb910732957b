package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/exporter"
	"github.com/omptel/omptel/sidecar"
	"github.com/omptel/omptel/storage/tracefile"
	"github.com/omptel/omptel/text/terminal"
)

func newSendCommand() *cobra.Command {
	var endpoint string
	cmd := &cobra.Command{
		Use:   "send [flags] PATH...",
		Short: "Send spools and trace files to a collector",
		Long: `send delivers saved spans to a collector. A PATH is a trace file, a folder of them, or a
spool, which is the folder where omptel keeps the spans that it could not send.

A spool file is removed once the collector has accepted all its spans. Any other
file is never changed. The command can be interrupted and run again.

The protocol, headers and certificates come from the OTEL_EXPORTER_OTLP_*
variables, as they do for a traced program.`,
		Example: `  omptel send omptel-spool
  omptel send --endpoint http://jaeger:4317 traces/`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("send needs a file or folder, such as omptel-spool (see 'omptel send --help')")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal ends the command at once
			return send(ctx, cmd.OutOrStdout(), endpoint, paths)
		},
	}
	cmd.Flags().StringVar(&endpoint, "endpoint", "", "the collector's `URL` (default $OTEL_EXPORTER_OTLP_ENDPOINT, else http://localhost:4317)")
	_ = cmd.RegisterFlagCompletionFunc("endpoint", cobra.NoFileCompletions) // fails only for an unknown flag
	return cmd
}

func send(ctx context.Context, out io.Writer, endpoint string, paths []string) error {
	sidecar.SilenceLibraries()
	collector, problems := config.LoadCollector(endpoint)
	for _, problem := range problems {
		warn("%s", problem)
	}
	if collector == nil {
		return exitError{code: 1}
	}
	files, err := tracefile.List(paths)
	if errors.Is(err, tracefile.ErrNoFiles) {
		_, err = fmt.Fprintf(out, "Nothing to send: %s.\n", terminal.Line(err.Error()))
		return err
	} else if err != nil {
		return err
	}

	var totals exporter.SendTotals
	warnings, done := make(chan string), make(chan error)
	go func() {
		done <- exporter.Send(ctx, collector, files, &totals, func(line string) { warnings <- line })
	}()
	err = showSendProgress(files, &totals, warnings, done)

	fmt.Fprintf(out, "Sent %d spans to %s. Files: %d of %d sent, %d removed from the spool.\n",
		totals.Spans.Load(), terminal.Printable(collector.Endpoint), totals.Files.Load(), len(files), totals.Removed.Load())
	const again = "run the command again to send the rest"
	switch {
	case ctx.Err() != nil:
		return exitError{code: 128 + int(syscall.SIGINT), err: errors.New("interrupted: " + again)}
	case err != nil:
		return fmt.Errorf("%w: %s", err, again)
	case totals.Rejected.Load() > 0 || totals.DamagedLines.Load() > 0 || totals.Files.Load()+totals.Skipped.Load() < int64(len(files)):
		return exitError{code: 1}
	}
	return nil
}

// showSendProgress owns stderr until the sending is done. On a terminal it redraws one line; in
// a log it adds one now and then.
func showSendProgress(files []string, totals *exporter.SendTotals, warnings <-chan string, done <-chan error) error {
	var size int64
	for _, path := range files {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	interval, erase, end := 10*time.Second, "", "\n"
	if term.IsTerminal(int(os.Stderr.Fd())) {
		interval, erase, end = 200*time.Millisecond, "\r\x1b[K", ""
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			fmt.Fprintf(os.Stderr, "%somptel: %d%% read, %d spans sent, %d of %d files done%s", erase,
				min(100*totals.BytesRead.Load()/max(size, 1), 100), totals.Spans.Load(), totals.Files.Load(), len(files), end)
		case line := <-warnings:
			fmt.Fprint(os.Stderr, erase)
			warn("%s", line)
		case err := <-done:
			fmt.Fprint(os.Stderr, erase)
			return err
		}
	}
}

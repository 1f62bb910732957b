package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/launch/supervise"
)

// The statuses of run's own failures are those of env and timeout.
const (
	exitRunFailed     = 125
	exitCannotExecute = 126
	exitNotFound      = 127
)

// drainGrace is what a sidecar gets beyond OMPTEL_EXIT_TIMEOUT, to read the rings and to spool.
const drainGrace = 5 * time.Second

type runOptions struct {
	endpoint, file, service, step string
	report, content               bool
}

func newRunCommand() *cobra.Command {
	var options runOptions
	cmd := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Run a program and trace it",
		Long: `run sets up tracing and starts the program. It passes signals on to the program, and exits
with the program's status. It waits until the spans are sent or saved, even after a crash.
Settings in the environment still apply, and a flag overrides the variable named beside it.

With mpirun or srun, put "omptel run" directly before the program, so that each rank has its own.`,
		Example: `  omptel run --endpoint http://localhost:4317 -- ./app input.dat
  mpirun -np 4 omptel run --file trace.jsonl -- ./app`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkRunUsage(cmd, args); err != nil {
				return cmd.FlagErrorFunc()(cmd, err)
			}
			return options.run(args)
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitError{exitRunFailed, usageError(cmd, err)}
	})
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program's name is the program's
	flags.StringVar(&options.endpoint, "endpoint", "", "send spans to the OTLP collector at `URL` (OTEL_EXPORTER_OTLP_ENDPOINT)")
	flags.StringVar(&options.file, "file", "", "write spans to `FILE` or a folder, with %p for the pid and %r for the rank (OMPTEL_FILE)")
	flags.StringVar(&options.service, "service", "", "use `NAME` for the service, in place of the executable's name (OTEL_SERVICE_NAME)")
	flags.StringVar(&options.step, "step", "", "begin a step each time that the region or MPI call at `FILE:LINE` runs (OMPTEL_STEP)")
	flags.BoolVar(&options.content, "content", false, "hash what is copied, to find copies that change nothing (OMPTEL_CONTENT)")
	flags.BoolVar(&options.report, "report", false, "at the end, write the summary of 'omptel report' to standard error")
	_ = cmd.RegisterFlagCompletionFunc("endpoint", cobra.NoFileCompletions)
	_ = cmd.RegisterFlagCompletionFunc("service", cobra.NoFileCompletions)
	return cmd
}

func checkRunUsage(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name the program to run")
	}
	// An unset shell variable must not send the spans to the default destination.
	for _, name := range []string{"endpoint", "file", "service", "step"} {
		if flag := cmd.Flag(name); flag.Changed && (strings.TrimSpace(flag.Value.String()) == "" || flag.Value.String() == "--") {
			return fmt.Errorf("--%s needs a value", name)
		}
	}
	return nil
}

func (o runOptions) run(args []string) error {
	path, err := lookPath(args[0])
	if err != nil {
		return cannotStart(args[0], err)
	}
	if err := adoptSecrets(); err != nil {
		warnOfLoss("%v", err)
	}
	removeSpans, err := o.keepSpansForReport()
	if err != nil {
		return exitError{exitRunFailed, err}
	}
	defer removeSpans()
	if err := o.setFlagVariables(); err != nil {
		return exitError{exitRunFailed, err}
	}
	// The sidecar reads the same settings, and says what is wrong with them.
	settings, _ := config.Load(config.Process{PID: os.Getpid(), Executable: path})
	if o.step != "" && settings.Step.Line == 0 && !settings.Disabled {
		return exitError{exitRunFailed, fmt.Errorf("--step is %q: give a source file and a line, such as jacobi.c:42", o.step)}
	}

	programs := programsOf(args)
	folder, err := addToolLibrary()
	if err != nil {
		warnOfLoss("%v; the program runs untraced", err)
		settings.Disabled = true
	}
	if !settings.Disabled {
		err := errors.Join(addPreloads(librariesToPreload(folder, programs, settings.Launch)), addAnnotationHooks(folder, args, programs))
		if err != nil && settings.Speaks() {
			warn("%v", err)
		}
	}

	start := time.Now()
	outcome, err := supervise.Run(path, args, settings.ExitTimeout+drainGrace)
	if _, refused := errors.AsType[*fs.PathError](err); refused {
		return cannotStart(args[0], err)
	} else if err != nil {
		return exitError{exitRunFailed, err}
	}
	if outcome.GaveUp {
		warnOfLoss("a sidecar was still at work %v after the program ended; its last spans may be lost", settings.ExitTimeout+drainGrace)
	}
	if !settings.Disabled && settings.Speaks() {
		for _, line := range whyUntraced(outcome, programs, folder, settings.Launch.Launcher != "") {
			warn("%s", line)
		}
	}
	if o.report && (len(outcome.Files) > 0 || settings.Traces(settings.Launch.Rank)) {
		printRunReport(outcome.Files, start)
	}
	return programEnded{outcome}
}

// programEnded makes omptel end as the program did, after run's deferred calls.
type programEnded struct{ supervise.Outcome }

func (programEnded) Error() string { return "the program ended" }

// lookPath searches as a shell does, in a "." on PATH as well.
func lookPath(name string) (string, error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		err = nil
	}
	return path, err
}

func cannotStart(name string, err error) error {
	_, absent := os.Stat(name)
	cause, code := err, exitCannotExecute
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		code = exitNotFound
	}
	switch {
	case errors.Is(err, exec.ErrNotFound) && absent == nil:
		cause = fmt.Errorf("it is not on PATH; for the file in this folder, write ./%s", name)
	case errors.Is(err, fs.ErrNotExist) && absent == nil:
		cause = errors.New("its interpreter or loader is missing; a script saved with CRLF line ends gives this too")
	case errors.Is(err, syscall.ENOEXEC):
		cause = errors.New("it is neither a program for this machine nor a script with a #! line")
	}
	return exitError{code, fmt.Errorf("cannot run %q: %w", name, cause)}
}

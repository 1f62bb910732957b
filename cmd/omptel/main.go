// Omptel traces OpenMP offload programs with OpenTelemetry. It is both the command that users
// type and the sidecar that libomptel.so starts beside each traced process.
//
// The package is a program, not a public API: docs/reference.md describes what stays compatible.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/text/terminal"
)

func main() {
	err := newRootCommand().Execute()
	if err == nil {
		return
	}
	if program, ok := errors.AsType[programEnded](err); ok {
		os.Exit(program.ExitCode())
	}
	failure := exitError{code: 1, err: err}
	errors.As(err, &failure)
	if failure.err != nil {
		warn("%v", failure.err)
	}
	os.Exit(failure.code)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "omptel",
		Short: "OpenTelemetry tracing for OpenMP offload and MPI programs",
		Long: `omptel shows where the time goes in OpenMP offload and MPI programs, and says what to fix.
It records their regions, copies, kernels and MPI calls as OpenTelemetry spans, which it
saves in files or sends to a server such as Jaeger. The program needs no change.`,
		Example: `  omptel run --report -- ./app
  mpirun -np 4 omptel run --file traces/ -- ./app
  omptel report traces/
  omptel run --endpoint http://localhost:4317 -- ./app`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate(versionLine())
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newRunCommand(),
		newSendCommand(),
		newStatusCommand(),
		newReportCommand(),
		newCompareCommand(),
		newDoctorCommand(),
		newVersionCommand(),
		newExportCommand(),
	)
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
}

// exitError ends omptel with a chosen exit status, and silently if err is nil. Any other error
// that a subcommand returns gives status 1.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.err.Error()
}

// warnOfLoss is warn for trouble that costs a traced run its data, which OMPTEL_LOG=off silences.
func warnOfLoss(format string, args ...any) {
	if config.LoadLogLevel() != config.LogOff {
		warn(format, args...)
	}
}

// warn writes one line to stderr, whatever the message holds.
func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "omptel:", terminal.Line(fmt.Sprintf(format, args...)))
}

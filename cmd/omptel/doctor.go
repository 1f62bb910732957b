package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/doctor"
	"github.com/omptel/omptel/sidecar"
	"github.com/omptel/omptel/text/terminal"
)

func newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor [PROGRAM]",
		Short: "Check whether tracing would work here",
		Long: `doctor shows the settings in force, tries the program's OpenMP runtime, and sends one test
span to the collector. Each problem comes with its remedy, and the exit status is 1 if
tracing would not work. It writes no file and does not run the program.

For Python and its like, name the library that has the target regions.
Run it where the program will run, in the same environment.`,
		Example: `  omptel doctor ./app
  srun -n 1 omptel doctor ./app`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usageError(cmd, errors.New("doctor takes one program, without its arguments"))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var path string
			if len(args) == 1 {
				if path, err = lookPath(args[0]); err != nil {
					return exitError{1, cannotStart(args[0], err)}
				}
			}
			return examine(cmd.Context(), cmd.OutOrStdout(), path)
		},
	}
}

func examine(ctx context.Context, out io.Writer, program string) error {
	sidecar.SilenceLibraries()
	folder, err := libraryFolder()
	if err != nil {
		return err
	}
	subject := doctor.Subject{Program: program, LibraryFolder: folder}
	subject.Settings, subject.Problems = config.Load(config.Process{PID: os.Getpid(), Executable: program})
	printSettings(out, subject.Settings.Settings)

	fmt.Fprintln(out, "\nChecks")
	works := true
	for finding := range doctor.Examine(ctx, subject) {
		fmt.Fprintf(out, "  %-8s %-11s %s\n", finding.Level, finding.Topic, terminal.Printable(finding.Text))
		if finding.Fix != "" {
			fmt.Fprintf(out, "  %-20s fix: %s\n", "", terminal.Printable(finding.Fix))
		}
		works = works && finding.Level != doctor.Failure
	}
	if !works {
		fmt.Fprintln(out, "\nTracing would not work.")
		return exitError{code: 1}
	}
	_, err = fmt.Fprintln(out, "\nNothing was found that would keep tracing from working.")
	return err
}

func printSettings(out io.Writer, settings []config.Setting) {
	fmt.Fprintln(out, "Settings")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, setting := range settings {
		origin := ""
		if setting.Default {
			origin = " (default)"
		}
		fmt.Fprintf(table, "  %s\t%s%s\n", setting.Name, terminal.Printable(setting.Value), origin)
	}
	_ = table.Flush() // the last line meets the same error
}

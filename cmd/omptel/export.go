package main

import (
	"github.com/spf13/cobra"

	"github.com/omptel/omptel/sidecar"
)

func newExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "export EXECUTABLE",
		Short:  "Run as the sidecar of one process (libomptel.so starts this itself)",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return sidecar.Run(args[0], buildVersion(), warnOfLoss) },
	}
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/omptel/omptel/sampling"
)

func newTrySamplingCommand() *cobra.Command {
	return &cobra.Command{
		Use:    sampling.TrialCommand,
		Short:  "Find out whether a seccomp filter kills a process that takes samples (omptel starts this itself)",
		Hidden: true,
		Args:   cobra.NoArgs,
		Run:    func(*cobra.Command, []string) { sampling.Trial() },
	}
}

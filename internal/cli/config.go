package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/confcheck"
)

func newConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Check a configuration",
		Example: "  bobbin config check /etc/hadoop/conf",
		Args:    exactArgs(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newConfigCheck())
	return cmd
}

func newConfigCheck() *cobra.Command {
	const maxNodes = 100_000
	var (
		nodes  int64
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "check DIR",
		Short:   "Say what a configuration means, and what is wrong in it",
		Long:    "Print the queues' shares, and warn of each key that is misspelt, misplaced or has no effect.\nThe exit code is 1 if the configuration would not load.",
		Example: "  bobbin config check /etc/hadoop/conf --nodes 40",
		Args:    exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if nodes < 1 || nodes > maxNodes {
				return usageErrorf(cmd, "--nodes must be from 1 to %d", maxNodes)
			}
			report := confcheck.Check(args[0], nodes)
			if asJSON {
				err = writeJSON(cmd.OutOrStdout(), checkJSONOf(report))
			} else {
				_, err = fmt.Fprint(cmd.OutOrStdout(), report)
			}
			if err != nil || len(report.Errors) == 0 {
				return err
			}
			return exitError{code: codeFailure}
		},
	}
	cmd.Flags().Int64Var(&nodes, "nodes", 10, "work out the shares for a cluster of this `many` nodes")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the errors and warnings as JSON")
	return cmd
}

type checkJSON struct {
	Errors   []string      `json:"errors"`
	Warnings []warningJSON `json:"warnings"`
}

type warningJSON struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Key     string `json:"key"`
	Message string `json:"message"`
}

func checkJSONOf(report confcheck.Report) checkJSON {
	j := checkJSON{Errors: nonNil(report.Errors), Warnings: []warningJSON{}}
	for _, w := range report.Warnings {
		j.Warnings = append(j.Warnings, warningJSON{w.File, w.Line, w.Key, w.Message})
	}
	return j
}

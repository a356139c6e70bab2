package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/doctor"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

func newDoctor() *cobra.Command {
	var (
		names  []string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine and its configuration",
		Long: `Check this machine and its configuration, and say how to mend each fault.

Run it as the user who runs the daemons. It leaves nothing changed, and contacts
only the managers in the configuration. The exit code is 1 if something would fail.`,
		Example: "  bobbin doctor --conf /etc/bobbin\n  bobbin doctor --as client",
		Args:    exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var roles []doctor.Role
			for _, name := range names {
				if roles = append(roles, doctor.Role(name)); !slices.Contains([]doctor.Role{doctor.Client, doctor.Node, doctor.Manager}, doctor.Role(name)) {
					return usageErrorf(cmd, "--as %q is no role: use client, node or manager", name)
				}
			}
			dir, _ := remote.FindConfDir(confDir(cmd)) // with none, it checks for `up`
			report := doctor.Examine(cmd.Context(), dir, roles)
			if asJSON {
				report.Roles = nonNil(report.Roles)
				err = writeJSON(cmd.OutOrStdout(), report)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), describeFindings(report))
			}
			if err == nil && report.Count(doctor.Failure) > 0 {
				return exitError{code: codeFailure}
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&names, "as", nil, "the machine's `roles`: client, node, manager (default: node, and manager if it is configured here)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func describeFindings(r doctor.Report) string {
	const indent = "\n         "
	var b strings.Builder
	for _, f := range r.Findings {
		lines := strings.TrimSpace(fmt.Sprintf("%s: %s\n%s", f.Check, f.Detail, f.Remedy))
		fmt.Fprintf(&b, "%-8s %s\n", f.Level, strings.ReplaceAll(text.Block(lines), "\n", indent))
	}
	fmt.Fprintf(&b, "\n%s, %s.\n", count(int64(r.Count(doctor.Failure)), "failure"), count(int64(r.Count(doctor.Warning)), "warning"))
	return b.String()
}

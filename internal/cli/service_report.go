package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/service"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/instance"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

func (c *serviceCall) print(forPrograms any, forPeople string) error {
	if c.asJSON {
		return writeJSON(c.cmd.OutOrStdout(), forPrograms)
	}
	_, err := io.WriteString(c.cmd.OutOrStdout(), forPeople)
	return err
}

func headline(r service.Report) string {
	return fmt.Sprintf("%s %s is %s (%s)\n", r.Name, text.Line(r.Version), r.State, cmp.Or(r.ID, "not submitted"))
}

// columns aligns rows, of which the first is the heading.
func columns(rows [][]string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(text.Line(cell), "-")
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // a builder takes anything
	return out.String()
}

func describeService(r service.Report) string {
	var out strings.Builder
	out.WriteString(headline(r))
	if r.Diagnostics != "" {
		fmt.Fprintln(&out, text.Block(r.Diagnostics))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Quicklinks)) {
		fmt.Fprintln(&out, text.Line(name+": "+r.Quicklinks[name]))
	}
	rows := [][]string{{"INSTANCE", "STATE", "VERSION", "NODE", "PORTS", "RESTARTS", "CONTAINER", "NOTE"}}
	for _, component := range r.Components {
		for _, i := range component.Containers {
			var ports []string
			for _, name := range slices.Sorted(maps.Keys(i.Ports)) {
				ports = append(ports, fmt.Sprintf("%s=%d", name, i.Ports[name]))
			}
			rows = append(rows, []string{i.Name, string(i.State), i.Version, i.Node, strings.Join(ports, ","), fmt.Sprint(i.Restarts), string(i.ID), i.Diagnostics})
		}
	}
	if len(rows) > 1 {
		out.WriteString("\n" + columns(rows))
	}
	return out.String()
}

func (c *serviceCall) list(ctx context.Context, _ []string) error {
	names, err := c.Names(ctx)
	if err != nil {
		return err
	}
	reports, rows := []service.Report{}, [][]string{{"NAME", "VERSION", "STATE", "READY", "APPLICATION"}}
	var failure error
	for _, name := range names {
		r, err := c.Report(ctx, name)
		if err != nil { // which should not hide the others
			complain(err)
			failure = exitError{code: codeFailure}
			continue
		}
		ready, wanted := 0, 0
		for _, component := range r.Components {
			ready, wanted = ready+component.Ready, wanted+component.Count
		}
		reports, rows = append(reports, r), append(rows, []string{r.Name, r.Version, string(r.State), fmt.Sprintf("%d/%d", ready, wanted), string(r.ID)})
	}
	return cmp.Or(c.print(reports, columns(rows)), failure)
}

func (c *serviceCall) within(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.name, "service", "", "name of the service (default the one that this instance is of)")
}

func (c *serviceCall) lookup(ctx context.Context, args []string) error {
	name := cmp.Or(c.name, os.Getenv(instance.ServiceVariable))
	if name == "" {
		return usageErrorf(c.cmd, "outside an instance, name the service with --service")
	}
	addresses, err := c.Lookup(ctx, name, args[0], strings.Join(args[1:], ""))
	if err != nil {
		return err
	} else if len(addresses) == 0 {
		return fmt.Errorf("no instance of %s is ready", args[0])
	}
	return c.print(addresses, strings.Join(addresses, "\n")+"\n")
}

package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

func newNodeDrain() *cobra.Command {
	var (
		timeout      string
		wait, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "drain HOST[:PORT]",
		Short: "Take a node out of service, once its work is done",
		Long: `Take a node, or every node on a host, out of service.

It gets no more work, and is DECOMMISSIONING until every application that has had
a container on it has ended, since those may still need the data that they left
there. When the timeout is up, its containers are stopped. It is then
DECOMMISSIONED. Its daemon stays up, and ` + "`bobbin node resume`" + ` brings it back.`,
		Example: "  bobbin node drain worker1 --timeout 30m --wait && ssh worker1 reboot",
	}
	cmd.Flags().StringVar(&timeout, "timeout", "", "stop its containers after this `time`, such as 0, 90s or 2h, or never (default: the cluster's, an hour)")
	cmd.Flags().BoolVar(&wait, "wait", false, "return when it has drained")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return onNode(cmd, func(cluster *remote.Cluster, node id.Node) error {
		req := &bobbinpb.DrainNodesRequest{Node: wire.EncodeNode(node)}
		switch d, err := time.ParseDuration(timeout); {
		case timeout == "":
		case strings.EqualFold(timeout, "never"):
			req.TimeoutMs = new(int64(-1))
		case err != nil || d < 0:
			return usageErrorf(cmd, "--timeout %q is not a time: write one such as 0, 90s or 2h, or never", timeout)
		default:
			req.TimeoutMs = new(d.Milliseconds())
		}
		resp, err := remote.Call(cmd.Context(), cluster, rpc.DrainNodes, req)
		if err != nil {
			return err
		}
		drains, progress := wire.Each(resp.GetDrains(), wire.DecodeDrain), cmd.OutOrStdout()
		if asJSON {
			progress = cmd.ErrOrStderr()
		}
		if wait {
			if drains, err = awaitDrains(cmd, cluster, node, drains, progress); err != nil {
				return err
			}
		}
		if asJSON {
			return writeJSON(cmd.OutOrStdout(), nonNil(wire.Each(drains, drainJSONOf)))
		}
		_, err = io.WriteString(progress, describeDrains(drains))
		return err
	})
}

// awaitDrains returns the reports once none is of a node that is still draining.
func awaitDrains(cmd *cobra.Command, cluster *remote.Cluster, node id.Node, drains []protocol.DrainReport, progress io.Writer) (_ []protocol.DrainReport, err error) {
	const remarkInterval = 5 * time.Second
	var (
		said   string
		saidAt time.Time
	)
	for slices.ContainsFunc(drains, func(d protocol.DrainReport) bool { return !d.State.Gone() }) {
		if now := describeDrains(drains); now != said && time.Since(saidAt) >= remarkInterval {
			said, saidAt = now, time.Now()
			fmt.Fprint(progress, now)
		}
		remote.Sleep(cmd.Context(), remote.PollInterval)
		before := len(drains)
		if drains, err = cluster.Drains(cmd.Context(), node); err != nil {
			return nil, err
		}
		if len(drains) < before {
			return nil, fmt.Errorf("%s was resumed before it had drained", cmd.Flags().Arg(0))
		}
	}
	return drains, nil
}

func newNodeResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume HOST[:PORT]",
		Short:   "Bring a drained node back into service",
		Example: "  bobbin node resume worker1",
	}
	return onNode(cmd, func(cluster *remote.Cluster, node id.Node) error {
		if _, err := remote.Call(cmd.Context(), cluster, rpc.ResumeNodes, &bobbinpb.ResumeNodesRequest{Node: wire.EncodeNode(node)}); err != nil {
			return err
		}
		reports, _, err := cluster.Nodes(cmd.Context())
		for _, r := range reports {
			if r.ID.Host == node.Host && r.ID.Port == cmp.Or(node.Port, r.ID.Port) {
				fmt.Fprintf(cmd.OutOrStdout(), "%s is %v.\n", text.Line(r.ID.String()), r.State)
			}
		}
		return err
	})
}

// onNode completes a command whose argument is a node or a host.
func onNode(cmd *cobra.Command, do func(*remote.Cluster, id.Node) error) *cobra.Command {
	cmd.Args = exactArgs(1)
	cmd.SetUsageFunc((&cobra.Command{}).UsageFunc()) // not its parent's, which lists the yarn command's options
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		node, err := parseNodeOrHost(args[0])
		if err != nil {
			return usageErrorf(cmd, "%w", err)
		}
		cluster, err := openCluster(confDir(cmd))
		if err != nil {
			return err
		}
		defer cluster.Close()
		return do(cluster, node)
	}
	return cmd
}

// parseNodeOrHost gives a host alone the port 0, which stands for every node on it.
func parseNodeOrHost(s string) (id.Node, error) {
	if host := strings.Trim(s, "[]"); host != "" && (!strings.Contains(s, ":") || strings.HasSuffix(s, "]")) {
		return id.Node{Host: host}, nil
	}
	return id.ParseNode(s)
}

func describeDrains(drains []protocol.DrainReport) string {
	var b strings.Builder
	for _, d := range drains {
		fmt.Fprintf(&b, "%s is %v. %s\n", text.Line(d.Node.String()), d.State, describeDrain(d))
	}
	return b.String()
}

func describeDrain(d protocol.DrainReport) string {
	switch {
	case d.State.Gone() && d.Barred:
		return "The include and exclude files keep it out."
	case d.State.Gone():
		return "It gets no work until it is resumed."
	case d.AppCount == 0 && d.Containers > 0:
		return strings.TrimSpace("It waits for " + count(int64(d.Containers), "container") + " to stop. " + text.Line(d.Stuck))
	case d.AppCount == 0:
		return "It has yet to report that nothing runs on it."
	}
	until := "with no deadline"
	if !d.Deadline.IsZero() {
		until = "until " + d.Deadline.Format(time.DateTime)
	}
	lines := []string{fmt.Sprintf("It waits, %s, for %s:", until, count(int64(d.AppCount), "application"))}
	for _, g := range d.Apps {
		has := "may still need the data that it left there"
		if g.Containers > 0 {
			has = "has " + count(int64(g.Containers), "container") + " there"
		}
		lines = append(lines, fmt.Sprintf("  %v of user %s %s", g.App, text.Line(g.User), has))
	}
	if more := int(d.AppCount) - len(d.Apps); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return strings.Join(lines, "\n")
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

type drainJSON struct {
	ID             string      `json:"id"`
	State          string      `json:"state"`
	Excluded       bool        `json:"excluded"`
	DeadlineMillis int64       `json:"deadline"` // 0 for none
	Containers     int32       `json:"numContainers"`
	AppCount       int32       `json:"numApplications"`
	Apps           []guestJSON `json:"applications"`
}

type guestJSON struct {
	ID         string `json:"id"`
	User       string `json:"user"`
	Containers int32  `json:"numContainers"`
}

func drainJSONOf(d protocol.DrainReport) drainJSON {
	return drainJSON{
		ID: d.Node.String(), State: d.State.String(), Excluded: d.Barred, DeadlineMillis: wire.Millis(d.Deadline), Containers: d.Containers, AppCount: d.AppCount,
		Apps: nonNil(wire.Each(d.Apps, func(g protocol.Guest) guestJSON { return guestJSON{g.App.String(), g.User, g.Containers} })),
	}
}

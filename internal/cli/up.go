package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/local"
	"github.com/bobbin-cluster/bobbin/internal/local/folder"
)

// The size of a local cluster's nodes, unless the user says otherwise.
const (
	defaultNodeMemoryMB = 8 << 10
	defaultNodeVCores   = 8
)

func newUp() *cobra.Command {
	var (
		options      local.Options
		readLogFlags func() (local.Logging, error)
	)
	options.Node.MemoryMB = defaultNodeMemoryMB
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a whole cluster on this machine, in the foreground",
		Long: `Run a manager and its nodes in one process, on loopback, until interrupted.

DIR/conf is written for any client to use as HADOOP_CONF_DIR. With --conf, your
own scheduler, queues and limits hold; addresses, folders and node sizes do not.
Started again on the same --dir, the cluster takes the same ports and recovers.`,
		Example: "  bobbin up --nodes 3 --scheduler fair",
		Args:    exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			for name, n := range map[string]int{"nodes": options.Nodes, "racks": options.Racks} {
				if cmd.Flags().Changed(name) && n < 1 {
					return usageErrorf(cmd, "--%s must be at least 1", name)
				}
			}
			if options.Logging, err = readLogFlags(); err != nil {
				return err
			}
			if options.ConfDir = confDir(cmd); options.Dir == "" {
				if options.Dir, err = folder.Default(); err != nil {
					return err
				}
			}
			return up(cmd, options)
		},
	}
	readLogFlags = addLogFlags(cmd)
	f := cmd.Flags()
	f.StringVar((*string)(&options.Dir), "dir", "", "`folder` for everything the cluster keeps (default ~/.local/state/bobbin)")
	f.IntVar(&options.Nodes, "nodes", 0, "number of nodes (default 1, or as many as the folder had)")
	f.IntVar(&options.Racks, "racks", 0, "number of racks to spread the nodes over")
	f.Var((*megabytes)(&options.Node.MemoryMB), "node-memory", "memory that each node offers")
	f.Int64Var(&options.Node.VCores, "node-vcores", defaultNodeVCores, "vcores that each node offers")
	f.StringVar(&options.Scheduler, "scheduler", "", "`policy`: fifo, capacity or fair (default capacity, or that of --conf)")
	f.BoolVar(&options.RandomPorts, "random-ports", false, "take free ports in place of Hadoop's usual ones")
	return cmd
}

func up(cmd *cobra.Command, options local.Options) error {
	ctx := untilSignal(cmd.Context())
	cluster, err := local.Start(ctx, options)
	if err != nil {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // it was asked to stop, and has
		}
		return err
	}
	for _, sentence := range cluster.Isolation() {
		fmt.Fprintf(cmd.ErrOrStderr(), "bobbin: %s\n", sentence)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "bobbin: logging to %s; press Ctrl-C to stop\n", cluster.Dir.Path(local.LogName))
	fmt.Fprintf(cmd.OutOrStdout(), "ready %s nodes=%d HADOOP_CONF_DIR=%s\n", cluster.WebURL(), cluster.Nodes, cluster.Dir.Conf())
	leaveStartupBehind()
	select {
	case <-ctx.Done():
	case err = <-cluster.Failed():
	}
	return errors.Join(err, cluster.Stop())
}

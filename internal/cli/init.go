package cli

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/setup"
)

func newInit() *cobra.Command {
	var (
		options setup.Options
		join    string
	)
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Set this machine up for a secured cluster of several",
		Long: `Write a cluster's configuration, secret and certificate to the folder in --conf
(default /etc/bobbin, or ~/.config/bobbin), and print the line with which another
machine joins. That line holds the secret.

A folder that has a yarn-site.xml keeps it, with one key added. Run again, init
changes nothing and prints the line again.`,
		Example: "  bobbin init\n  bobbin init --manager rm1,rm2,rm3 --default-fs hdfs://nn:8020\n  ssh rm1 bobbin init | bobbin init --join -",
		Args:    exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.ConfDir, err = initDir(confDir(cmd)); err != nil {
				return err
			}
			if options.ConfDir == systemConfDir && os.Geteuid() == 0 {
				options.Account = setup.PackagedAccount()
			}
			if join == "-" {
				line, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 1<<20))
				if join = string(line); err != nil {
					return err
				}
			}
			if cmd.Flags().Changed("join") {
				if options.Join, err = setup.ParseInvitation(join); err != nil {
					return err
				}
			}
			result, err := setup.Init(options)
			if err != nil {
				return err
			}
			explainInit(cmd.ErrOrStderr(), options, result)
			if options.Join == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "bobbin init --join", result.Invitation.Text())
			}
			return err
		},
	}
	f := cmd.Flags()
	f.StringSliceVar(&options.Managers, "manager", nil, "`hosts` of the ResourceManagers: 1, 3 or 5 (default this machine)")
	f.StringVar(&options.Host, "host", "", "`name` or address by which others reach this machine (default its own name)")
	f.StringVar(&options.DataDir, "dir", "", "`folder` for what the daemons keep (default /var/lib/bobbin, or ~/.local/share/bobbin)")
	f.StringVar(&options.DefaultFS, "default-fs", "", "`URI` of the file system that all machines share, such as hdfs://nn:8020")
	f.StringVar(&join, "join", "", "join the cluster that printed this `word`; - reads it from standard input")
	return cmd
}

// systemConfDir is the folder that the systemd units read.
const systemConfDir = "/etc/bobbin"

// initDir ignores the environment, which may name the folder of a running Hadoop.
func initDir(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	} else if os.Geteuid() == 0 {
		return systemConfDir, nil
	}
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "bobbin"), err
}

func explainInit(w io.Writer, options setup.Options, result setup.Result) {
	var hosts []string
	for _, m := range result.Managers {
		host, _, _ := net.SplitHostPort(m.Client)
		hosts = append(hosts, host)
	}
	start := "bobbin "
	if options.Account != nil {
		start = "systemctl enable --now bobbin-"
	}
	fmt.Fprintf(w, `%[1]s is set up for a secured cluster.

  export HADOOP_CONF_DIR=%[1]s
  %[3]sresourcemanager      # on %[2]s
  %[3]snodemanager          # on each worker; as root, to keep users apart
  bobbin token create USER    # for each user

`, options.ConfDir, strings.Join(hosts, ", "), start)
	if !result.SharedFS {
		fmt.Fprint(w, "Machines do not share a disk. Data, and Spark's staging folder, need NFS, HDFS or S3.\n")
	}
	if result.KeptFiles {
		fmt.Fprint(w, "Your configuration is kept. Give each machine a copy before it joins.\n")
	}
	if options.Join == nil {
		fmt.Fprint(w, "Run this on each other machine. It holds the cluster's secret:\n\n")
	}
}

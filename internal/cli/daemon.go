package cli

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/local"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// daemonStart is what one daemon of a real cluster is started with.
type daemonStart struct {
	ctx      context.Context // ends when it should stop
	config   *conf.Config
	insecure bool
	log      *slog.Logger
}

// asDaemon completes the command of such a daemon.
func asDaemon(cmd *cobra.Command, serve func(daemonStart) error) *cobra.Command {
	var d daemonStart
	cmd.Long += "\n\nIt reads --conf, else $YARN_CONF_DIR, else $HADOOP_CONF_DIR, and logs to standard error."
	cmd.Flags().BoolVar(&d.insecure, "insecure", false, "take every caller's word, and allow listening beyond loopback: anyone who can connect can run anything")
	readLogFlags := addLogFlags(cmd)
	cmd.Args = exactArgs(0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		logging, err := readLogFlags()
		if err != nil {
			return err
		}
		d.ctx, d.config, d.log = untilSignal(cmd.Context()), conf.New(), logging.To(cmd.ErrOrStderr())
		if dir := remote.NamedConfDir(confDir(cmd)); dir == "" {
			d.log.Warn("no configuration folder is named, so every key has its default")
		} else if d.config, err = loadAbsolute(dir); err != nil {
			return err
		}
		return serve(d)
	}
	return cmd
}

// loadAbsolute loads a folder by its full path, which containers are given.
func loadAbsolute(dir string) (*conf.Config, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return conf.Load(dir)
}

// await returns when the daemon should stop, or has, with its reason.
func (d daemonStart) await(daemon local.Daemon) error {
	leaveStartupBehind()
	select {
	case <-d.ctx.Done():
		d.log.Info("stopping", "signal", context.Cause(d.ctx))
		return nil
	case <-daemon.Done():
		return daemon.Err()
	}
}

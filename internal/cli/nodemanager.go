package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/local"
	"github.com/bobbin-cluster/bobbin/internal/node"
)

func newNodeManager() *cobra.Command {
	return asDaemon(&cobra.Command{
		Use:   "nodemanager",
		Short: "Run this machine's NodeManager",
		Long:  "Run this machine's NodeManager. Containers go on while it is stopped, and the\nnext start adopts them.",
	}, func(d daemonStart) error {
		settings, err := node.LoadSettings(d.config)
		if err != nil {
			return err
		}
		local.LogWarnings(d.log, d.config)
		settings.Access.Insecure = d.insecure
		n, err := node.Start(settings, d.log)
		if err != nil {
			return err
		}
		return errors.Join(d.await(n), n.Close())
	})
}

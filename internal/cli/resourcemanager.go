package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/local"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/web"
)

func newResourceManager() *cobra.Command {
	return asDaemon(&cobra.Command{
		Use:   "resourcemanager",
		Short: "Run a cluster's ResourceManager",
		Long:  "Run a cluster's ResourceManager. Applications go on while it is stopped.",
	}, func(d daemonStart) error {
		settings, err := manager.LoadSettings(d.config)
		if err != nil {
			return err
		}
		local.LogWarnings(d.log, d.config)
		settings.Access.Insecure = d.insecure
		m, err := manager.Start(settings, d.log)
		if err != nil {
			return err
		}
		pages := web.Start(m, d.log)
		err = d.await(m)
		pages.Close()
		return errors.Join(err, m.Close())
	})
}

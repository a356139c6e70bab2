package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/history"
	"github.com/bobbin-cluster/bobbin/internal/local"
)

func newHistoryServer() *cobra.Command {
	return asDaemon(&cobra.Command{
		Use:   "historyserver",
		Short: "Answer Hadoop's MapReduce clients about jobs that have ended",
		Long: "Answer Hadoop's MapReduce clients about jobs that have ended, and remove old\n" +
			"history files. A cluster that runs Java MapReduce needs one, at\nmapreduce.jobhistory.address.",
	}, func(d daemonStart) error {
		settings, err := history.LoadSettings(d.config)
		if err != nil {
			return err
		}
		local.LogWarnings(d.log, d.config)
		settings.Access.Insecure = d.insecure
		server, err := history.Start(settings, d.log)
		if err != nil {
			return err
		}
		return errors.Join(d.await(server), server.Close())
	})
}

package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

type whyJSON struct {
	ID          string `json:"id"`
	State       string `json:"state"`
	Explanation string `json:"explanation"`
	Kind        string `json:"kind"` // of wait; empty if it does not wait
	Key         string `json:"key"`  // that sets the limit, if one does
}

func newWhy() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "why APPLICATION",
		Short:   "Say why an application waits, or why it failed",
		Example: "  bobbin why application_1700000000000_0007",
		Args:    exactArgs(1),

		ValidArgsFunction: anyApps.forCobra,
		RunE: func(cmd *cobra.Command, args []string) error {
			app, err := id.ParseApp(args[0])
			if err != nil {
				return usageErrorf(cmd, "%w", err)
			}
			cluster, err := openCluster(confDir(cmd))
			if err != nil {
				return err
			}
			defer cluster.Close()
			resp, err := remote.Call(cmd.Context(), cluster, rpc.ExplainApplication, &bobbinpb.ExplainApplicationRequest{ApplicationId: wire.EncodeApp(app)})
			if err != nil {
				return err
			}
			why := whyJSON{app.String(), protocol.AppState(resp.GetState()).String(), strings.TrimSpace(resp.GetExplanation()), resp.GetKind(), resp.GetKey()}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), why)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is %s.\n%s\n", why.ID, why.State, text.Block(why.Explanation))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

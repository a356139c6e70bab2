package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

const labelsInStore = "labels are in the managers' store, which only a manager opens: leave the option out"

func newCluster() *cobra.Command {
	return asYarn(&cobra.Command{Use: "cluster", Short: "List the cluster's node labels", Example: "  bobbin cluster --list-node-labels"},
		option{name: "list-node-labels", alias: "lnl", help: "list the labels that nodes may be given", do: listLabels},
		option{name: "list-node-attributes", alias: "lna", refusal: noAttributes},
		option{name: "directly-access-node-label-store", alias: "dnl", refusal: labelsInStore},
	)
}

type labelJSON struct {
	Name      string `json:"name"`
	Exclusive bool   `json:"exclusivity"`
}

func (c *yarnCall) labels() ([]*yarnpb.NodeLabel, error) {
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetClusterNodeLabels, &yarnpb.GetClusterNodeLabelsRequest{})
	return resp.GetNodeLabels(), err
}

func listLabels(c *yarnCall) error {
	found, err := c.labels()
	if err != nil {
		return err
	}
	labels := wire.Each(found, func(l *yarnpb.NodeLabel) labelJSON { return labelJSON{l.GetName(), l.GetIsExclusive()} })
	c.printf("Node Labels: %s\n", strings.Join(wire.Each(labels, func(l labelJSON) string { return fmt.Sprintf("<%s:exclusivity=%t>", l.Name, l.Exclusive) }), ","))
	return c.printJSON(nonNil(labels))
}

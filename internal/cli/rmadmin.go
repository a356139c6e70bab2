package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

func newRMAdmin() *cobra.Command {
	return asYarn(&cobra.Command{
		Use:   "rmadmin",
		Short: "Reload the queues, hosts and ACLs, and label and resize nodes",
		Example: `  bobbin rmadmin -refreshQueues
  bobbin rmadmin -refreshNodes -g 600 -client
  bobbin rmadmin -addToClusterNodeLabels 'gpu,ssd(exclusive=false)'
  bobbin rmadmin -replaceLabelsOnNode 'worker1=gpu worker2:45454='`,
	}, slices.Concat([]option{
		refresher("refreshQueues", "put the queue files in force as they now are", rpc.RefreshQueues),
		{name: "addToClusterNodeLabels", value: "LABEL,...", help: "add labels, each exclusive unless it ends in (exclusive=false)", do: addLabels},
		{name: "removeFromClusterNodeLabels", value: "LABEL,...", help: "remove labels", complete: labelNames, do: func(c *yarnCall) error {
			return administer(c, rpc.RemoveFromClusterNodeLabels, &yarnpb.RemoveFromClusterNodeLabelsRequest{NodeLabels: c.list("removeFromClusterNodeLabels")})
		}},
		{name: "replaceLabelsOnNode", value: "HOST[:PORT]=[LABEL]...", help: "set or clear nodes' labels", do: replaceLabels, with: []string{"failOnUnknownNodes"}},
		{name: "failOnUnknownNodes", help: "with -replaceLabelsOnNode: refuse a node that has not registered"},
	}, refreshNodesOptions(), refreshOptions(), haOptions())...)
}

// administer makes a call whose answer says nothing but that it worked.
func administer[Req, Resp any](c *yarnCall, method ipc.Method[Req, Resp], req *Req) error {
	if _, err := remote.Call(c.ctx, c.cluster, method, req); err != nil {
		return err
	}
	return c.printJSON(struct{}{})
}

var labelPattern = regexp.MustCompile(`(?i)^([^()\s]+)\s*(?:\(\s*(?:exclusive\s*=\s*(true|false))?\s*\))?$`)

func addLabels(c *yarnCall) error {
	req := &yarnpb.AddToClusterNodeLabelsRequest{}
	for _, item := range c.list("addToClusterNodeLabels") {
		match := labelPattern.FindStringSubmatch(item)
		if match == nil {
			return fmt.Errorf("%q is not a label: write gpu or gpu(exclusive=false)", item)
		}
		req.NodeLabels = append(req.NodeLabels, &yarnpb.NodeLabel{Name: &match[1], IsExclusive: new(!strings.EqualFold(match[2], "false"))})
	}
	if len(req.NodeLabels) == 0 {
		return errors.New("name a label to add")
	}
	return administer(c, rpc.AddToClusterNodeLabels, req)
}

func replaceLabels(c *yarnCall) error {
	req := &yarnpb.ReplaceLabelsOnNodeRequest{FailOnUnknownNodes: new(c.has("failOnUnknownNodes"))}
	for item := range strings.FieldsSeq(strings.Join(c.values["replaceLabelsOnNode"], " ")) {
		parts := strings.FieldsFunc(item, func(r rune) bool { return r == '=' || r == ',' })
		if len(parts) == 0 || len(parts) > 2 || !strings.HasPrefix(item, parts[0]) {
			return fmt.Errorf("%q does not give a node one label or none: write worker1=gpu or worker1=", item)
		}
		node, err := parseNodeOrHost(parts[0])
		if err != nil {
			return err
		}
		req.NodeToLabels = append(req.NodeToLabels, &yarnpb.NodeIdToLabels{NodeId: wire.EncodeNode(node), NodeLabels: parts[1:]})
	}
	if len(req.NodeToLabels) == 0 {
		return errors.New("name a node, as in worker1=gpu")
	}
	return administer(c, rpc.ReplaceLabelsOnNodes, req)
}

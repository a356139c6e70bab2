package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

func refreshNodesOptions() []option {
	return []option{
		{name: "refreshNodes", help: "put the include and exclude files in force as they now are", do: refreshNodes, with: []string{"g", "graceful", "client", "server"}},
		{name: "g", value: "[SECONDS]", help: "with -refreshNodes: let nodes finish their work first, for this long or else for ever"},
		{name: "graceful", value: "[SECONDS]", help: "the same as -g"},
		{name: "client", help: "with -g: wait for them"},
		{name: "server", help: "with -g: return at once"},
	}
}

func refreshNodes(c *yarnCall) error {
	if !c.has("g") && !c.has("graceful") {
		if c.has("client") || c.has("server") {
			return errors.New("-client and -server go with -g: without it, the nodes' containers would be killed at once")
		}
		return administer(c, rpc.RefreshNodes, &yarnpb.RefreshNodesRequest{DecommissionType: yarnpb.DecommissionType_NORMAL.Enum()})
	}
	if c.has("client") == c.has("server") {
		return errors.New("-g needs either -client, to wait for the nodes, or -server, to return at once")
	}
	seconds := int64(-1)
	if given := c.value("g") + c.value("graceful"); given != "" {
		var err error
		if seconds, err = strconv.ParseInt(given, 10, 32); err != nil || seconds < -1 {
			return fmt.Errorf("the timeout %q is not a number of seconds, or -1 for none", given)
		}
	}
	req := &yarnpb.RefreshNodesRequest{DecommissionType: yarnpb.DecommissionType_GRACEFUL.Enum(), DecommissionTimeout: new(int32(seconds))}
	if _, err := remote.Call(c.ctx, c.cluster, rpc.RefreshNodes, req); err != nil {
		return err
	}
	if c.has("client") {
		if err := awaitDecommissioning(c, seconds); err != nil {
			return err
		}
	}
	return c.printJSON(struct{}{})
}

// awaitDecommissioning prints Hadoop's messages, and like it ends by force what
// outlasts the timeout by a little: a host with a longer one of its own, say.
func awaitDecommissioning(c *yarnCall, timeoutSeconds int64) error {
	const graceSeconds = 5
	for waited := int64(0); timeoutSeconds < 0 || waited < timeoutSeconds+graceSeconds; waited++ {
		resp, err := remote.Call(c.ctx, c.cluster, rpc.CheckForDecommissioningNodes, &yarnpb.CheckForDecommissioningNodesRequest{})
		if err != nil {
			return err
		}
		nodes := wire.Each(resp.GetDecommissioningNodes(), func(n *yarnpb.NodeId) string { return wire.DecodeNode(n).String() })
		if len(nodes) == 0 {
			c.printf("Graceful decommissioning completed in %d seconds.\n", waited)
			return nil
		}
		c.printf("Nodes '%s' are still decommissioning.\n", strings.Join(nodes, ","))
		if err := c.out.Flush(); err != nil {
			return err
		}
		remote.Sleep(c.ctx, time.Second)
	}
	c.printf("Graceful decommissioning not completed in %d seconds, issuing forceful decommissioning command.\n", timeoutSeconds)
	_, err := remote.Call(c.ctx, c.cluster, rpc.RefreshNodes, &yarnpb.RefreshNodesRequest{DecommissionType: yarnpb.DecommissionType_FORCEFUL.Enum()})
	return err
}

package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// refreshOptions are rmadmin's options about users and the sizes of nodes.
func refreshOptions() []option {
	const elected = "Bobbin's managers elect the active one: stop that to have another take over"
	return []option{
		refresher("refreshClusterMaxPriority", "the same as -refreshQueues, which reads the highest priority too", rpc.RefreshClusterMaxPriority),
		refresher("refreshAdminAcls", "read yarn.admin.acl again", rpc.RefreshAdminAcls),
		refresher("refreshSuperUserGroupsConfiguration", "read the hadoop.proxyuser keys again", rpc.RefreshSuperUserGroupsConfiguration),
		refresher("refreshUserToGroupsMappings", "look users' groups up again", rpc.RefreshUserToGroupsMappings),
		refresher("refreshServiceAcl", "read hadoop-policy.xml again, which only Hadoop's manager does", rpc.RefreshServiceAcls),
		refresher("refreshNodesResources", "give nodes the sizes in dynamic-resources.xml", rpc.RefreshNodesResources),
		{name: "getGroups", value: "[USER] ...", help: "print the groups that the manager finds for users, or for you", do: getGroups},
		{name: "updateNodeResource", value: "HOST:PORT MB VCORES", help: "resize a node until it registers again", do: updateNodeResource, complete: nodeNames},
		{name: "transitionToActive", refusal: elected},
		{name: "transitionToStandby", refusal: elected},
		{name: "failover", refusal: elected},
		{name: "directlyAccessNodeLabelStore", refusal: labelsInStore},
		{name: "subClusterId", refusal: noFederation},
	}
}

func refresher[Req, Resp any](name, help string, method ipc.Method[Req, Resp]) option {
	return option{name: name, help: help, do: func(c *yarnCall) error { return administer(c, method, new(Req)) }}
}

func getGroups(c *yarnCall) error {
	users, groups := c.values["getGroups"], map[string][]string{}
	if len(users) == 0 {
		users = []string{remote.UserName()}
	}
	for _, user := range users {
		resp, err := remote.Call(c.ctx, c.cluster, rpc.GetGroupsForUser, &yarnpb.GetGroupsForUserRequest{User: &user})
		if err != nil {
			return err
		}
		groups[user] = nonNil(resp.GetGroups())
		c.printf("%s\n", strings.Join(append([]string{user, ":"}, groups[user]...), " "))
	}
	return c.printJSON(groups)
}

var errNodeSizeForm = errors.New("write -updateNodeResource HOST:PORT MB VCORES [TIMEOUT], or HOST:PORT memory-mb=8Gi,vcores=4 [TIMEOUT]")

func updateNodeResource(c *yarnCall) error {
	args := c.values["updateNodeResource"]
	node, err := id.ParseNode(args[0])
	if err != nil {
		return err
	}
	var amounts string
	switch {
	case len(args) >= 2 && len(args) <= 3 && strings.Contains(args[1], "="):
		amounts, args = args[1], args[2:]
	case len(args) >= 3 && len(args) <= 4:
		amounts, args = "memory-mb="+args[1]+",vcores="+args[2], args[3:]
	default:
		return errNodeSizeForm
	}
	timeout := int64(-1)
	if len(args) > 0 {
		if timeout, err = strconv.ParseInt(args[0], 10, 32); err != nil {
			return errNodeSizeForm
		}
	}
	codec, err := c.cluster.Codec(c.ctx)
	if err != nil {
		return err
	}
	size, err := parseNodeSize(amounts, codec.Types)
	if err != nil {
		return err
	}
	return administer(c, rpc.UpdateNodeResource, &yarnpb.UpdateNodeResourceRequest{NodeResourceMap: []*yarnpb.NodeResourceMap{{
		NodeId: wire.EncodeNode(node), ResourceOption: &yarnpb.ResourceOption{Resource: codec.EncodeResource(size), OverCommitTimeout: new(int32(timeout))},
	}}})
}

// parseNodeSize reads a list such as memory-mb=8Gi,vcores=4. An amount with no unit is in its resource's own.
func parseNodeSize(amounts string, types resource.Types) (size resource.Vector, err error) {
	named := map[int]bool{}
	for item := range strings.SplitSeq(amounts, ",") {
		name, amount, _ := strings.Cut(item, "=")
		i, known := types.Index(strings.TrimSpace(name))
		if !known {
			return size, fmt.Errorf("the cluster has no resource %q", name)
		}
		amount = strings.TrimSpace(amount)
		unit := strings.TrimLeft(amount, "0123456789")
		size[i], err = strconv.ParseInt(strings.TrimSuffix(amount, unit), 10, 64)
		if err == nil && unit != "" {
			size[i], err = resource.Convert(size[i], unit, types.At(i).Unit)
		}
		if named[i] = true; err != nil || i == resource.VCores && size[i] > math.MaxInt32 {
			return size, fmt.Errorf("%q is not an amount of %s", amount, name)
		}
	}
	if !named[resource.Memory] || !named[resource.VCores] {
		return size, errNodeSizeForm
	}
	return size, nil
}

package manager

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// nodeSizes holds what an operator has written for some nodes, over their own word.
type nodeSizes map[id.Node]core.NodeSize

// readNodeSizes reads the site's keys, and over them dynamic-resources.xml.
func readNodeSizes(config *conf.Config) (nodeSizes, error) {
	const prefix = "yarn.resource.dynamic."
	path := filepath.Join(config.Dir(), "dynamic-resources.xml")
	if _, err := os.Lstat(path); config.Dir() != "" && !errors.Is(err, fs.ErrNotExist) {
		config = config.Clone()
		if err := config.AddFile(path); err != nil {
			return nil, err
		}
	}
	r, sizes := config.Reader(), nodeSizes{}
	for _, name := range r.Strings(prefix + "nodes") {
		node, err := id.ParseNode(name)
		if err != nil {
			r.Fail(prefix+"nodes", "%w", err)
			continue
		}
		own := prefix + name + "."
		if !r.Has(own+"memory") && !r.Has(own+"vcores") { // a misspelt key would else give it Hadoop's 8 GB
			r.Fail(prefix+"nodes", "%s has no size: set %smemory and %[2]svcores", name, own)
		}
		sizes[node] = core.NodeSize{
			Capacity: resource.Of(r.Int(own+"memory", 8192, 0, math.MaxInt32), r.Int(own+"vcores", 8, 0, math.MaxInt32)),
			Evict:    r.Int(own+"overcommittimeout", -1, math.MinInt32, math.MaxInt32) >= 0,
		}
	}
	return sizes, r.Err()
}

// register admits a node at the size that the operator has written for it, if any.
func (m *Manager) register(c *core.Core, r protocol.Registration, rack string) protocol.Welcome {
	welcome := c.RegisterNode(r, rack)
	if size, ok := (*m.settings.live.sizes.Load())[r.Node]; ok && welcome.Action == protocol.Proceed {
		_ = c.SizeNodes(nodeSizes{r.Node: {Capacity: size.Capacity}}) // which was checked as it was read
	}
	return welcome
}

func (m *Manager) refreshNodeSizes(files *conf.Config) error {
	sizes, err := readNodeSizes(files)
	if err != nil {
		return err
	}
	return m.do(func(c *core.Core) error {
		here := maps.Clone(sizes)
		maps.DeleteFunc(here, func(node id.Node, _ core.NodeSize) bool { return !c.Registered(node) })
		if err := c.SizeNodes(here); err != nil {
			return err
		}
		m.settings.live.sizes.Store(&sizes)
		return nil
	})
}

func (m *Manager) updateNodeResource(ctx context.Context, caller ipc.Caller, req *yarnpb.UpdateNodeResourceRequest) (*yarnpb.UpdateNodeResourceResponse, error) {
	sizes := nodeSizes{}
	for _, entry := range req.GetNodeResourceMap() {
		option := entry.GetResourceOption()
		if option.GetResource() == nil {
			return nil, protocol.Refuse(protocol.ErrInvalid, "a node is given no size")
		}
		sizes[wire.DecodeNode(entry.GetNodeId())] = core.NodeSize{
			Capacity: m.codec.DecodeResource(option.GetResource()), Evict: option.OverCommitTimeout != nil && option.GetOverCommitTimeout() >= 0,
		}
	}
	return &yarnpb.UpdateNodeResourceResponse{}, m.as(ctx, caller, func(c *core.Core, user scheduler.User) error {
		if err := c.CheckAdmin(user); err != nil {
			return err
		}
		return c.SizeNodes(sizes)
	})
}

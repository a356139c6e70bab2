package core

import (
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// NodeSize is what an operator has a node offer, in place of what it registered with.
type NodeSize struct {
	// Capacity's countable resources are zero or the node's own, since the node hands out its devices.
	Capacity resource.Vector
	// Evict asks that containers beyond the new size be killed, and not waited for.
	Evict bool
}

// Registered reports whether a node is with this manager now.
func (c *Core) Registered(nodeID id.Node) bool {
	return c.nodes[nodeID] != nil && c.nodes[nodeID].present()
}

// SizeNodes changes every one of the nodes, or none. A size holds until its node
// registers again. A node that holds more than its size takes no work until it fits.
func (c *Core) SizeNodes(sizes map[id.Node]NodeSize) error {
	nodes := slices.SortedFunc(maps.Keys(sizes), id.Node.Compare)
	for _, nodeID := range nodes {
		if !c.Registered(nodeID) {
			return protocol.Refuse(protocol.ErrInvalid, "no node %s is registered: `node -list` names them", protocol.Clip(nodeID.String(), maxTextBytes))
		} else if err := c.nodes[nodeID].checkSize(sizes[nodeID]); err != nil {
			return err
		}
	}
	for _, nodeID := range nodes {
		n, size := c.nodes[nodeID], sizes[nodeID].Capacity
		n.capacity[resource.Memory], n.capacity[resource.VCores] = size[resource.Memory], size[resource.VCores]
		c.emit(Notice{"node resized", nodeID.String(), c.sched.Config().Types.Format(n.capacity)})
		n.offer()
	}
	return nil
}

func (n *node) checkSize(size NodeSize) error {
	const sane = 1 << 40 // keeps the sum over every node far from overflowing
	for i, amount := range size.Capacity {
		switch {
		case amount < 0 || amount > sane:
			return protocol.Refuse(protocol.ErrInvalid, "%v cannot have the size %v", n.id, size.Capacity)
		case i > resource.VCores && amount != 0 && amount != n.capacity[i]:
			return protocol.Refuse(protocol.ErrInvalid, "only memory and vcores can be changed from here: set yarn.nodemanager.resource-type.%s on %v and restart it, which ends no container",
				n.core.sched.Config().Types.At(i).Name, n.id)
		case i <= resource.VCores && size.Evict && n.granted[i] > amount:
			return protocol.Refuse(protocol.ErrInvalid, "%v holds %v, and Bobbin kills no container to make a node smaller: leave the over-commit timeout out, or drain the node", n.id, n.granted)
		}
	}
	return nil
}

package workload

import (
	"cmp"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/topology"
)

// fleet is a list of nodes with distinct names.
type fleet struct {
	nodes []Node
	has   map[string]bool
	named int // the number in the last name that was made up
}

// add reports false if the node's name is taken.
func (f *fleet) add(n Node) bool {
	if f.has[n.Host] {
		return false
	}
	if f.has == nil {
		f.has = map[string]bool{}
	}
	n.Rack = cmp.Or(n.Rack, topology.DefaultRack)
	f.nodes, f.has[n.Host] = append(f.nodes, n), true
	return true
}

// addUnnamed adds a node under the next free name of node1, node2 and so on.
func (f *fleet) addUnnamed(n Node) {
	for added := false; !added; added = f.add(n) {
		f.named++
		n.Host = "node" + strconv.Itoa(f.named)
	}
}

// addNamed is add for a node that a file lists.
func (r *reader) addNamed(line int, f *fleet, n Node) {
	if len(f.nodes) == MaxNodes {
		r.overflow(line, MaxNodes, "nodes")
	} else if !f.add(n) {
		r.fail(line, "there is already a node named %s: rename one", n.Host)
	}
}

// nthRack deals nodes out to racks in turn.
func nthRack(node, racks int) string { return "/rack" + strconv.Itoa(node%racks+1) }

// settleNodes makes the cluster from a workload's own nodes and the options.
// Nodes that the options add are copies of the others, in turn, or else have size.
func (r *reader) settleNodes(own []Node, size Size) {
	if r.NodesFile != "" {
		own = r.Workload.Nodes
	}
	var f fleet
	for i := range cmp.Or(r.Options.Nodes, len(own)) {
		switch {
		case i < len(own):
			f.add(own[i])
		case len(own) > 0:
			f.addUnnamed(own[i%len(own)])
		default:
			f.addUnnamed(Node{Size: size})
		}
		n := &f.nodes[i]
		n.Size.MemoryMB, n.Size.VCores = cmp.Or(r.NodeMemoryMB, n.Size.MemoryMB), cmp.Or(r.NodeVCores, n.Size.VCores)
		if r.Racks > 0 {
			n.Rack = nthRack(i, r.Racks)
		}
	}
	r.Workload.Nodes = f.nodes
}

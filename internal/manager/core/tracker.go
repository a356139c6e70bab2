package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// RegisterNode admits a node, or squares the books with one that was here before.
func (c *Core) RegisterNode(r protocol.Registration, rack string) protocol.Welcome {
	if err := c.checkRegistration(r); err != nil {
		c.emit(Notice{"node refused", protocol.Clip(r.Node.String(), maxTextBytes), err.Error()})
		return protocol.Welcome{Action: protocol.Shutdown, Message: err.Error()}
	}
	n := c.nodes[r.Node]
	if n == nil {
		n = c.addNode(r.Node, nodeExpected, dutyServing)
		n.save()
	}
	// Containers can be taken back only once, and not after they were written off with their node.
	recovering := n.state == nodeExpected
	if !n.present() {
		c.lastLease++
		n.lease = c.lastLease
	}
	n.httpPort, n.rack, n.version, n.ownLabel, n.capacity = r.HTTPPort, rack, r.Version, r.Label, r.Capacity
	n.native, n.addresses = r.Native, r.Addresses
	ends := slices.Concat(n.last.EndApps, n.pending.EndApps)
	n.reset()
	n.heard(r.Health)
	c.emit(Notice{"node registered", n.id.String(), fmt.Sprintf("%s, rack %s", c.sched.Config().Types.Format(n.capacity), rack)})

	// The orders that it may have missed are given again.
	for _, k := range inOrder(n.containers) {
		if k.state == containerStopping {
			n.kill(k.ID)
		}
	}
	// The registration may be a late copy, from before the node had these applications.
	slices.SortFunc(ends, id.App.Compare)
	for _, appID := range slices.Compact(ends) {
		if !slices.Contains(r.Apps, appID) {
			n.endApp(appID)
		}
	}
	if recovering {
		n.recoverContainers(r)
	}
	n.reconcile(r)
	n.review()
	n.offer()
	return protocol.Welcome{Lease: n.lease}
}

func (c *Core) checkRegistration(r protocol.Registration) error {
	const sane = 1 << 40 // keeps the sum over every node far from overflowing
	switch {
	case r.Node.Host == "" || r.Node.Port <= 0:
		return fmt.Errorf("a node needs a host and a port, but this one gave %q", r.Node)
	case c.roster.Hosts.bar(r.Node, r.Addresses) && (c.nodes[r.Node] == nil || !c.nodes[r.Node].leaving()):
		return errors.New(barredMessage)
	case c.nodes[r.Node] == nil && len(c.nodes) >= maxNodes:
		return fmt.Errorf("the cluster already has %d nodes, which is the limit", maxNodes)
	case slices.Min(r.Capacity[:]) < 0 || slices.Max(r.Capacity[:]) > sane:
		return fmt.Errorf("the node's size, %v, is impossible: check yarn.nodemanager.resource.*", r.Capacity)
	}
	if least := c.sched.Config().MinAllocation; r.Capacity[resource.Memory] < least[resource.Memory] || r.Capacity[resource.VCores] < least[resource.VCores] {
		return fmt.Errorf("the node has %v, too little for the smallest container of %v: raise yarn.nodemanager.resource.memory-mb and "+
			"cpu-vcores, or lower yarn.scheduler.minimum-allocation-mb and -vcores", r.Capacity, least)
	}
	if r.Label != nil && *r.Label != "" && !c.labels.has(*r.Label) {
		return fmt.Errorf("the node claims the label %q, which the cluster lacks: add it with rmadmin -addToClusterNodeLabels", protocol.Clip(*r.Label, maxTextBytes))
	}
	return cmp.Or(checkLength("the node's host", r.Node.Host, maxTextBytes), checkLength("the node's version", r.Version, maxTextBytes))
}

// reconcile compares what a registering node holds with what the manager thinks that it holds.
func (n *node) reconcile(r protocol.Registration) {
	wasReported := map[id.Container]bool{}
	for _, k := range n.containers {
		wasReported[k.ID], k.reported = k.reported, false
	}
	for _, held := range r.Containers {
		n.relayEnd(held)
		n.observe(held.ContainerStatus)
		if k := n.containers[held.ID]; k != nil && held.Version < k.version && n.takesResize(!k.Size.Fits(held.Size)) {
			n.resize(k.grant())
		}
	}
	for _, k := range inOrder(n.containers) {
		if wasReported[k.ID] && !k.reported {
			// The room is not freed on this word alone: the registration may be
			// a late copy of one from before the container started.
			k.fire(containerStop, containerEnd{exit.Aborted, fmt.Sprintf("Its node %v restarted without it.", n.id)})
		}
	}
	for _, appID := range r.Apps {
		if a := n.core.apps[appID]; a == nil || a.state >= appDraining {
			n.endApp(appID)
		} else {
			a.visit(n.id)
		}
	}
}

// Heartbeat takes a node's news and returns its orders.
func (c *Core) Heartbeat(h protocol.Heartbeat) protocol.Orders {
	n := c.nodes[h.Node]
	if n != nil && n.departed() && n.barred() {
		return protocol.Orders{Action: protocol.Shutdown, Message: barredMessage}
	}
	if n == nil || !n.present() {
		return protocol.Orders{Action: protocol.Resync, Message: "the manager has restarted, or had given this node up"}
	}
	repeated := n.answered >= 0 && h.ResponseID == n.answered
	if !repeated && h.ResponseID != n.last.ResponseID {
		return protocol.Orders{Action: protocol.Resync, Message: fmt.Sprintf("heartbeat %d came where %d was expected", h.ResponseID, n.last.ResponseID)}
	}
	n.heard(h.Health)
	n.usage = h.Usage
	// A repeat is read too. Statuses only move forward, and Hadoop's nodes put
	// fresh ones in a heartbeat that they repeat.
	n.rung = n.rung || !repeated // this call takes the orders, so the node need not be woken
	for _, status := range h.Containers {
		// Hadoop's nodes repeat an end in every heartbeat until it is forgotten.
		if n.native && !repeated {
			n.relayEnd(protocol.HeldContainer{ContainerStatus: status})
		}
		n.observe(status)
	}
	if repeated {
		return n.last
	}
	if !n.native {
		n.heardForeign(h)
	}
	n.last, n.pending, n.rung = n.pending, protocol.Orders{}, false
	n.answered, n.issued = h.ResponseID, protocol.NextResponseID(n.issued)
	n.last.ResponseID, n.last.Interval = n.issued, c.config.HeartbeatInterval
	return n.last
}

// observe takes a node's word on one container.
func (n *node) observe(status protocol.ContainerStatus) {
	k := n.containers[status.ID]
	if k != nil && status.Used != (protocol.Consumption{}) {
		k.used = status.Used
	}
	switch {
	case k == nil:
		n.observeStray(status)
	case status.Ended:
		k.fire(containerExited, containerEnd{status.Exit, status.Diagnostics})
	default:
		k.reported, k.remark = true, protocol.Clip(status.Diagnostics, maxTextBytes)
		k.fire(containerSeen, containerEnd{})
	}
}

// observeStray deals with a container that is on nobody's books. The node keeps
// its end until its application ends, in case a master still waits to hear of it
// from a restarted manager.
func (n *node) observeStray(status protocol.ContainerStatus) {
	_, known := n.strays[status.ID]
	switch {
	case status.Ended && known:
		delete(n.strays, status.ID)
		n.core.strays--
		n.stir()
		n.offer()
	case !status.Ended && !known && len(n.strays) < maxStraysPerNode:
		if n.strays == nil {
			n.strays = map[id.Container]resource.Vector{}
		}
		n.strays[status.ID] = status.Size.Max(resource.Vector{}).Min(n.capacity)
		n.core.strays++
		n.kill(status.ID)
		n.offer()
	}
	if status.Ended && n.core.apps[status.ID.App()] == nil {
		n.forget(status.ID)
	}
}

// UnregisterNode takes leave of a node that has stopped its containers.
func (c *Core) UnregisterNode(nodeID id.Node) {
	if n := c.nodes[nodeID]; n != nil {
		n.fire(nodeLeft)
	}
}

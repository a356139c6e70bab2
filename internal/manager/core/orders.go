package core

import (
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Orders for a node that is not present are dropped: when it registers, what it
// reports calls them forth again.

func (n *node) kill(container id.Container) {
	if n.present() {
		n.pending.Kill = append(n.pending.Kill, container)
		n.wake()
	}
}

func (n *node) endApp(appID id.App) {
	if n.present() {
		n.pending.EndApps = append(n.pending.EndApps, appID)
		n.wake()
	}
}

// forget is in no hurry, and waits for a heartbeat that comes anyway.
func (n *node) forget(container id.Container) {
	if n.present() {
		n.pending.Forget = append(n.pending.Forget, container)
	}
}

func (n *node) signal(s protocol.ContainerSignal) error {
	if len(n.pending.Signals) >= maxSignalsPerNode {
		return protocol.Refuse(protocol.ErrInvalid, "%d signals already wait for node %v: try again when it has taken them", maxSignalsPerNode, n.id)
	}
	n.pending.Signals = append(n.pending.Signals, s)
	n.wake()
	return nil
}

func (n *node) resize(grant protocol.Grant) {
	n.pending.Resize = append(n.pending.Resize, grant)
	n.wake()
}

func (n *node) wake() {
	if !n.rung {
		n.rung = true
		n.core.emit(WakeNode{n.id})
	}
}

// HasOrders reports whether a node should send a heartbeat now: for its orders,
// or to be told to register.
func (c *Core) HasOrders(nodeID id.Node) bool {
	n := c.nodes[nodeID]
	return n == nil || !n.present() || n.rung
}

package core

import (
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// A foreign node is one of Hadoop's own NodeManagers. It keeps no waiting call, so
// its orders wait for its next heartbeat, and it honours leases as ours do. This
// file makes up for the promises that it does not keep.

// heardForeign follows a heartbeat whose statuses have been observed.
func (n *node) heardForeign(h protocol.Heartbeat) {
	n.presumeKilled(h)
	for _, status := range h.Containers {
		k := n.containers[status.ID]
		_, stray := n.strays[status.ID]
		// It drops the order to kill a container that has yet to start, or that it is recovering.
		if stray || k != nil && k.state == containerStopping {
			n.kill(status.ID)
		}
		// Nor does it bar an application that has ended, so a late start brings that back.
		if a := n.core.apps[status.ID.App()]; status.Ended && (a == nil || a.state >= appDraining) {
			n.endApp(status.ID.App())
		}
	}
	n.pending.Kill = slices.Compact(slices.SortedFunc(slices.Values(n.pending.Kill), id.Container.Compare))
	n.pending.EndApps = slices.Compact(slices.SortedFunc(slices.Values(n.pending.EndApps), id.App.Compare))
	// It takes calls before it has the keys from its welcome, and refuses their tokens.
	if !n.beating {
		n.beating = true
		n.offer()
	}
}

// takesResize is false for growth on Hadoop's node, which expects to hear of that
// from the master, and refuses the master if it has heard from us.
func (n *node) takesResize(grown bool) bool { return n.native || !grown }

// presumeKilled ends what the node was told to kill but does not have. It says
// nothing of a container that never started, but its heartbeats list every one
// that lives. One that starts later still is a stray.
func (n *node) presumeKilled(h protocol.Heartbeat) {
	absent := map[id.Container]struct{}{}
	for _, container := range n.last.Kill {
		absent[container] = struct{}{}
	}
	for _, status := range h.Containers {
		delete(absent, status.ID)
	}
	for _, container := range slices.SortedFunc(maps.Keys(absent), id.Container.Compare) {
		n.observe(protocol.ContainerStatus{ID: container, Ended: true, Exit: exit.Aborted})
	}
}

// ForeignNodes describes those that are registered, in the order of their ids.
func (c *Core) ForeignNodes() (reports []protocol.NodeReport) {
	for _, n := range c.nodes {
		if n.present() && !n.native {
			reports = append(reports, n.report())
		}
	}
	slices.SortFunc(reports, func(a, b protocol.NodeReport) int { return a.ID.Compare(b.ID) })
	return reports
}

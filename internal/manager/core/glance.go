package core

import (
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// The queries here let a driver describe a large cluster in many short steps.
// They return ids in no order, which the driver sorts between steps.

// Glance is the little of an application that a list shows.
type Glance struct {
	ID                      id.App
	User, Name, Type, Queue string
	Tags                    []string
	Submitted, Finished     time.Time
	MemoryMB                int64
	Containers              int32
	Progress                float32
	State                   protocol.AppState
	Outcome                 protocol.Outcome
	Waits                   scheduler.ReasonKind
}

// GlanceOf cuts a report down.
func GlanceOf(r protocol.AppReport) Glance {
	return Glance{
		ID: r.ID, User: r.User, Name: r.Name, Type: r.Type, Queue: r.Queue, Tags: r.Tags, Submitted: r.Submitted, Finished: r.Finished,
		MemoryMB: r.Usage.Used[resource.Memory], Containers: r.Usage.Containers, Progress: r.Progress, State: r.State, Outcome: r.Outcome,
	}
}

// Glance describes an application that has not been retired.
func (c *Core) Glance(appID id.App) (Glance, bool) {
	a := c.apps[appID]
	if a == nil {
		return Glance{}, false
	}
	g := GlanceOf(a.Report())
	g.MemoryMB, g.Containers = a.held[resource.Memory], int32(len(a.containers))
	if !a.shown.Ended() {
		g.State, g.Outcome, g.Progress, g.Finished = a.shown, protocol.Undefined, a.progress, time.Time{}
		g.Waits = c.sched.WhyInShort(c.now, appID).Kind
	}
	return g, true
}

// AppIDs names the applications that have not been retired.
func (c *Core) AppIDs() []id.App { return keys(c.apps) }

// NodeIDs names the nodes.
func (c *Core) NodeIDs() []id.Node { return keys(c.nodes) }

func keys[K comparable, V any](m map[K]V) []K {
	return slices.AppendSeq(make([]K, 0, len(m)), maps.Keys(m))
}

// ContainersOn describes the containers that hold room on a node, in the order of their ids.
func (c *Core) ContainersOn(nodeID id.Node) (reports []protocol.ContainerReport) {
	if n := c.nodes[nodeID]; n != nil {
		for _, k := range inOrder(n.containers) {
			reports = append(reports, k.report())
		}
	}
	return reports
}

// Totals sums up the cluster's room, without the pass over applications that [Core.Metrics] makes.
// What is free on a sick node counts toward the queues' shares, but not here, since nobody can have it.
func (c *Core) Totals() scheduler.Totals {
	totals := c.sched.Totals()
	if c.shownCounts[protocol.NodeUnhealthy] == 0 {
		return totals
	}
	for _, n := range c.nodes {
		if n.shown != protocol.NodeUnhealthy {
			continue
		}
		free := n.capacity.Sub(n.granted)
		for _, size := range n.strays {
			free = free.Sub(size)
		}
		totals.Capacity = totals.Capacity.Sub(free.Max(resource.Vector{}))
	}
	return totals
}

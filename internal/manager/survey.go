package manager

import (
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// Nodes describes the nodes in the given states, or all with none given, in the order of their ids.
func (m *Manager) Nodes(states ...protocol.NodeState) ([]protocol.NodeReport, error) {
	return ask(m, func(c *core.Core) []protocol.NodeReport { return c.Nodes(states...) })
}

// Node describes a node, if the manager knows it.
func (m *Manager) Node(node id.Node) (report protocol.NodeReport, found bool, err error) {
	err = m.do(func(c *core.Core) error { report, found = c.NodeReport(node); return nil })
	return report, found, err
}

// Labels returns the cluster's partitions, and the label of every node and host that has one.
func (m *Manager) Labels() (core.Labels, error) {
	return ask(m, func(c *core.Core) core.Labels {
		return core.Labels{Partitions: c.Labels().Partitions, Nodes: c.LabelledNodes()}
	})
}

// Queues is the queue tree at one moment.
type Queues struct {
	Policy        scheduler.Policy
	Root          scheduler.QueueInfo
	Tallies       map[string]core.Tally // by path
	MinAllocation resource.Vector
}

// Queues describes every queue.
func (m *Manager) Queues() (Queues, error) {
	return ask(m, func(c *core.Core) Queues {
		root, _ := c.Queue("root")
		return Queues{c.Policy(), root, c.Tallies(), c.MinAllocation()}
	})
}

// Waits counts the applications that wait, by queue and reason.
func (m *Manager) Waits() ([]core.Wait, error) { return ask(m, (*core.Core).Waits) }

// Attempts describes the attempts of an application that are remembered, oldest first.
func (m *Manager) Attempts(app id.App) ([]protocol.AttemptReport, error) {
	record, err := m.record(app)
	return record.Attempts, err
}

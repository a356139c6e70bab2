package manager

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// The methods here are what a user can change, by RPC or by HTTP. Each holds the
// caller to the ACLs, and returns once the change is stored.

// Submit admits an application.
func (m *Manager) Submit(ctx context.Context, caller ipc.Caller, s protocol.Submission) error {
	if _, err := token.ParseCredentials(s.Master.Credentials); err != nil {
		return protocol.Refuse(protocol.ErrInvalid, "the tokens for the application's master: %v", err)
	}
	user, err := m.userOf(caller)
	if err != nil {
		return err
	}
	return m.submit(ctx, user, s)
}

// Kill ends an application. Killing one that has ended changes nothing.
func (m *Manager) Kill(ctx context.Context, caller ipc.Caller, app id.App, message string) error {
	err := m.as(ctx, caller, func(c *core.Core, user scheduler.User) error { return c.Kill(user, app, message) })
	return m.ifRetired(app, err, nil)
}

// Move puts an application in another queue.
func (m *Manager) Move(ctx context.Context, caller ipc.Caller, app id.App, queue string) error {
	err := m.as(ctx, caller, func(c *core.Core, user scheduler.User) error { return c.Move(user, app, queue) })
	return m.ifRetired(app, err, core.AlreadyEnded(app))
}

// SetPriority changes an application's priority, and returns what the cluster's ceiling left of it.
func (m *Manager) SetPriority(ctx context.Context, caller ipc.Caller, app id.App, priority int32) (int32, error) {
	err := m.as(ctx, caller, func(c *core.Core, user scheduler.User) (err error) {
		priority, err = c.SetPriority(user, app, priority)
		return err
	})
	return priority, m.ifRetired(app, err, core.AlreadyEnded(app))
}

// SetExpiry changes when an application is killed, and returns what its queue's maximum lifetime left of that.
func (m *Manager) SetExpiry(ctx context.Context, caller ipc.Caller, app id.App, at time.Time) (time.Time, error) {
	err := m.as(ctx, caller, func(c *core.Core, user scheduler.User) (err error) {
		at, err = c.SetExpiry(user, app, at)
		return err
	})
	return at, m.ifRetired(app, err, core.AlreadyEnded(app))
}

// Signal has a container's node send it a signal.
func (m *Manager) Signal(ctx context.Context, caller ipc.Caller, signal protocol.ContainerSignal) error {
	err := m.as(ctx, caller, func(c *core.Core, user scheduler.User) error { return c.Signal(user, signal) })
	return m.ifRetired(signal.ID.App(), err, core.UnknownContainer(signal.ID))
}

// AddLabels adds partitions to the cluster.
func (m *Manager) AddLabels(ctx context.Context, caller ipc.Caller, added []scheduler.Partition) error {
	return m.as(ctx, caller, func(c *core.Core, user scheduler.User) error { return c.AddLabels(user, added) })
}

// RemoveLabels removes partitions. Their nodes return to the default one.
func (m *Manager) RemoveLabels(ctx context.Context, caller ipc.Caller, names []string) error {
	return m.as(ctx, caller, func(c *core.Core, user scheduler.User) error { return c.RemoveLabels(user, names) })
}

// LabelNodes replaces the labels of nodes, or of whole hosts, with one or none.
func (m *Manager) LabelNodes(ctx context.Context, caller ipc.Caller, labels map[id.Node][]string, mustExist bool) error {
	changes := map[id.Node]string{}
	for node, names := range labels {
		switch len(names) {
		case 0:
			changes[node] = ""
		case 1:
			changes[node] = names[0]
		default:
			return protocol.Refuse(protocol.ErrInvalid, "%v is given %d labels, but a node is in one partition", node, len(names))
		}
	}
	return m.as(ctx, caller, func(c *core.Core, user scheduler.User) error { return c.LabelNodes(user, changes, mustExist) })
}

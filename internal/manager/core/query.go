package core

import (
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/latency"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// App describes an application that has not been retired.
func (c *Core) App(appID id.App) (protocol.AppReport, bool) {
	a := c.apps[appID]
	if a == nil {
		return protocol.AppReport{}, false
	}
	return a.report(), true
}

// Apps describes every application that has not been retired, in the order of their ids.
func (c *Core) Apps() []protocol.AppReport {
	reports := make([]protocol.AppReport, 0, len(c.apps))
	for _, a := range c.appsInOrder() {
		reports = append(reports, a.report())
	}
	return reports
}

func (a *app) report() protocol.AppReport {
	c, r := a.core, a.Report()
	r.Usage.Containers, r.Usage.Used, r.Usage.Seconds = int32(len(a.containers)), a.held, seconds(a.usedMillis())
	if a.shown.Ended() {
		return r
	}
	r.State, r.Outcome, r.Progress, r.Finished, r.Diagnostics = a.shown, protocol.Undefined, a.progress, time.Time{}, ""
	r.Usage.QueuePercent, r.Usage.ClusterPercent = c.sched.Share(a.id())
	if reason := c.sched.WhyInShort(c.now, a.id()); reason.Kind != scheduler.NotWaiting {
		r.Diagnostics = strings.TrimSpace(reason.Short() + " " + c.idleInShort())
	}
	if a.attempt.state == attemptSaving {
		// A crash could still give this container's id to another node.
		r.Attempt.Master, r.Attempt.Node = id.Container{}, id.Node{}
	}
	return r
}

// Record returns a copy of what would be stored of an application now, without
// a verdict that is not yet durable.
func (c *Core) Record(appID id.App) (Record, bool) {
	a := c.apps[appID]
	if a == nil {
		return Record{}, false
	}
	r := a.snapshot()
	if !a.shown.Ended() {
		r.Verdict = Verdict{}
	}
	return r, true
}

// Why says why an application waits.
func (c *Core) Why(appID id.App) scheduler.Reason { return c.sched.Why(c.now, appID) }

// Containers describes the containers of an attempt that hold room, in the order of their ids.
func (c *Core) Containers(attemptID id.Attempt) []protocol.ContainerReport {
	a := c.apps[attemptID.App]
	if a == nil {
		return nil
	}
	var reports []protocol.ContainerReport
	for _, k := range inOrder(a.containers) {
		// Kept containers belong to whichever attempt is current.
		if k.ID.Attempt == attemptID || attemptID == a.attempt.id && a.Submission.KeepContainers {
			reports = append(reports, k.report())
		}
	}
	return reports
}

// Container describes a container that holds room.
func (c *Core) Container(container id.Container) (protocol.ContainerReport, error) {
	k := c.find(container)
	if k == nil {
		return protocol.ContainerReport{}, UnknownContainer(container)
	}
	return k.report(), nil
}

func (k *container) report() protocol.ContainerReport {
	return protocol.ContainerReport{
		ContainerStatus: protocol.ContainerStatus{ID: k.ID, Size: k.Size, Exit: exit.Invalid, Diagnostics: k.remark, Used: k.used},
		Node:            k.Node, HTTPPort: k.node.httpPort, User: k.app.User.Name, Priority: k.Priority, Master: k.Master, Created: k.Granted,
	}
}

// Nodes describes the nodes in the given states, or all with none given, in the order of their ids.
func (c *Core) Nodes(states ...protocol.NodeState) []protocol.NodeReport {
	var reports []protocol.NodeReport
	for _, n := range c.nodesInOrder() {
		if len(states) == 0 || slices.Contains(states, n.shown) {
			reports = append(reports, n.report())
		}
	}
	return reports
}

// Policy says how the cluster is shared.
func (c *Core) Policy() scheduler.Policy { return c.sched.Config().Policy }

// Queue describes a queue and those below it.
func (c *Core) Queue(name string) (scheduler.QueueInfo, bool) { return c.sched.Queue(name) }

// QueueRights says what a user may do in a queue.
func (c *Core) QueueRights(user scheduler.User, queue string) (submit, administer bool) {
	return c.sched.MaySubmit(user, queue), c.sched.MayAdminister(user, queue)
}

// Tally counts applications since the manager started.
type Tally struct {
	Submitted, Completed, Failed, Killed int64
}

func (t *Tally) count(end protocol.AppState) {
	switch end {
	case protocol.AppFailed:
		t.Failed++
	case protocol.AppKilled:
		t.Killed++
	default:
		t.Completed++
	}
}

// tally returns the counts of an application's queue. Queues can be created
// without end, so those past the bound are counted only in the cluster's total.
func (c *Core) tally(a *app) *Tally {
	queue := a.Submission.Queue
	if c.tallies[queue] == nil && len(c.tallies) >= maxTallies {
		queue = "root"
	}
	if c.tallies[queue] == nil {
		c.tallies[queue] = &Tally{}
	}
	return c.tallies[queue]
}

// Tallies returns the counts of every queue that has had an application, by
// path. A parent's include those below it.
func (c *Core) Tallies() map[string]Tally {
	sums := map[string]Tally{}
	for path, t := range c.tallies {
		for ; path != ""; path = path[:max(strings.LastIndexByte(path, '.'), 0)] {
			s := sums[path]
			sums[path] = Tally{s.Submitted + t.Submitted, s.Completed + t.Completed, s.Failed + t.Failed, s.Killed + t.Killed}
		}
	}
	return sums
}

// Metrics sums up the cluster.
type Metrics struct {
	Tally
	scheduler.Totals
	PendingApps, RunningApps                              int64
	ActiveNodes, UnhealthyNodes, LostNodes, ShutdownNodes int32
	DecommissioningNodes, DecommissionedNodes             int32
	// Measured is what the containers really use.
	MeasuredMemoryMB int64
	MeasuredCores    float64
	// TaskWaits are from a master's ask to the grant.
	TaskWaits latency.Summary
}

// Metrics sums up the cluster.
func (c *Core) Metrics() Metrics {
	m := Metrics{
		Tally:          c.Tallies()["root"],
		Totals:         c.Totals(),
		TaskWaits:      c.taskWaits.Summary(),
		ActiveNodes:    c.shownCounts[protocol.NodeRunning],
		UnhealthyNodes: c.shownCounts[protocol.NodeUnhealthy],
		LostNodes:      c.shownCounts[protocol.NodeLost],
		ShutdownNodes:  c.shownCounts[protocol.NodeShutdown],

		DecommissioningNodes: c.shownCounts[protocol.NodeDecommissioning],
		DecommissionedNodes:  c.shownCounts[protocol.NodeDecommissioned],
	}
	for _, a := range c.apps {
		switch {
		case a.decided():
		case a.attempt.state == attemptWaiting:
			m.PendingApps++
		default:
			m.RunningApps++
		}
	}
	for _, n := range c.nodes {
		m.MeasuredMemoryMB += int64(n.usage.Containers.MemoryMB)
		m.MeasuredCores += float64(n.usage.Containers.Cores)
	}
	return m
}

package core

import (
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// recover picks up where the previous manager stopped. Containers come back
// later, as their nodes register.
func (c *Core) recover(stored Stored) {
	c.setLabels(stored.Labels)
	c.roster = stored.Roster
	for _, r := range stored.Nodes {
		switch r.State {
		case protocol.NodeLost:
			c.departed = append(c.departed, c.addNode(r.ID, nodeLost, dutyServing))
		case protocol.NodeShutdown:
			c.departed = append(c.departed, c.addNode(r.ID, nodeShutdown, dutyServing))
		case protocol.NodeDecommissioned: // it runs nothing, so there is no need to wait for it
			c.departed = append(c.departed, c.addNode(r.ID, nodeShutdown, dutyDrained))
		default:
			c.expect(r.ID)
		}
	}
	for _, r := range stored.Apps {
		c.recoverApp(r)
	}
	for _, n := range c.nodesInOrder() {
		if !n.departed() {
			n.review()
		}
	}
	if c.config.HistoryAge > 0 {
		c.after(&c.expiry, c.expiryInterval(), c.expireHistory)
	}
	if c.nodeCounts[nodeExpected] > 0 && len(c.apps) > 0 {
		c.after(&c.recovering, c.config.RecoveryWait, func() {})
	}
}

func (c *Core) expect(nodeID id.Node) *node {
	n := c.addNode(nodeID, nodeExpected, dutyServing)
	c.after(&n.quiet, c.config.NodeExpiry, n.expire)
	return n
}

func (c *Core) recoverApp(r Record) {
	r.Account.Partial = !r.Launched.IsZero() || r.Submission.Unmanaged
	if r.Verdict.State != 0 {
		// Its master, if it lingers, has had its say: the nodes will be told to end it.
		a := c.addApp(r, appDraining, r.Verdict.State)
		a.attempt = &attempt{app: a, state: attemptFinished}
		last := a.attempt.report()
		a.attempt.id = last.ID
		if last.Finished.IsZero() {
			a.attempt.close(attemptEnd{})
		}
		a.checkDrained()
		return
	}
	a := c.addApp(r, appAccepted, protocol.AppAccepted)
	a.admit(c.sched.Restore(c.now, a.admissionRequest(), r.Submission.Queue))
	a.resumeAttempt()
	a.armDeadlines()

	last := a.attempt.report()
	if last.Master == (id.Container{}) {
		return
	}
	n := c.nodes[last.Node]
	if n == nil {
		n = c.expect(last.Node)
	}
	if n.state == nodeExpected {
		n.awaited = append(n.awaited, a.attempt)
	} else {
		a.attempt.loseMaster(containerEnd{exit.Aborted, fmt.Sprintf("Its node %v is gone.", n.id)}, false)
	}
}

// recoverContainers puts what a node reports to a restarted manager back on the
// books. Whatever it leaves off is a stray.
func (n *node) recoverContainers(r protocol.Registration) {
	for _, held := range r.Containers {
		a := n.core.apps[held.ID.App()]
		if a == nil || a.decided() || held.ID.Epoch() >= n.core.reign.Epoch || a.containers[held.ID] != nil {
			continue
		}
		wasMaster := a.hadMaster(held.ID)
		if wasMaster && held.ID.Attempt != a.attempt.id || !a.concerns(held.ID) {
			continue
		}
		if !held.Ended {
			n.adopt(a, held, wasMaster)
		} else if wasMaster {
			a.enterUnknown(held, n)
			a.attempt.masterEnded(held.ContainerStatus, false)
		}
	}
	n.loseUnreportedMasters(containerEnd{exit.Aborted, fmt.Sprintf("Its node %v does not have it.", n.id)}, &r)
}

func (a *app) hadMaster(container id.Container) bool {
	return slices.ContainsFunc(a.Attempts, func(t protocol.AttemptReport) bool { return t.Master == container })
}

// relayEnd passes on the end of a container that an earlier manager granted and
// this one never had. Its master may not have heard, and nobody else will tell it.
func (n *node) relayEnd(held protocol.HeldContainer) {
	status := held.ContainerStatus
	a := n.core.apps[status.ID.App()]
	if a != nil && status.Ended && status.ID.Epoch() < n.core.reign.Epoch && n.containers[status.ID] == nil && !a.hadMaster(status.ID) {
		status.Diagnostics = protocol.Clip(status.Diagnostics, maxContainerDiagnosticsBytes)
		a.enterUnknown(held, n)
		a.tellEnded(status, n)
	}
}

func (n *node) adopt(a *app, held protocol.HeldContainer, master bool) {
	c := n.core
	books := scheduler.Container{
		ID: held.ID, Node: n.id, Size: held.Size, Priority: held.Priority, RequestID: held.RequestID,
		Label: n.label(), Master: master, Granted: held.Created,
	}
	c.sched.Adopt(books)
	k := c.track(books, containerRunning)
	a.chargeArrears(held)
	k.version, k.expires = held.Version, c.now.Add(c.config.GrantExpiry)
	if _, released := a.inbox.released[k.ID]; released {
		delete(a.inbox.released, k.ID)
		a.release(k.ID)
	} else if k.ID.Attempt != a.attempt.id {
		a.inbox.inherited = append(a.inbox.inherited, k)
		a.wakeMaster()
	}
}

// chargeArrears counts what an adopted container has held since the record was last stored.
func (a *app) chargeArrears(held protocol.HeldContainer) {
	if stored := a.Usage.Counted; !stored.IsZero() {
		since := max(stored.UnixMilli(), held.Created.UnixMilli())
		a.Usage.Millis = a.Usage.Millis.Add(held.Size.Times(max(a.core.now.UnixMilli()-since, 0)))
	}
}

// loseUnreportedMasters fails the attempts whose masters were stored as being
// on this node, now that it has registered without them, or will not (r is nil).
func (n *node) loseUnreportedMasters(why containerEnd, r *protocol.Registration) {
	for _, t := range n.awaited {
		if !t.over() && t.master == nil {
			t.loseMaster(why, r != nil && !slices.Contains(r.Apps, t.id.App))
		}
	}
	n.awaited = nil
}

func (t *attempt) loseMaster(why containerEnd, neverRan bool) {
	t.masterEnded(protocol.ContainerStatus{ID: t.report().Master, Ended: true, Exit: why.exit, Diagnostics: why.diagnostics}, neverRan)
}

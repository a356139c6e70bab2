package core

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// container is room on a node, from its grant until the node has confirmed that
// nothing runs in it, or has been lost.
type container struct {
	scheduler.Container
	app     *app
	node    *node
	state   containerState
	version int32
	// reported says that the node has told of it since it last registered.
	reported bool
	growing  bool
	// early is a resize that came before its node's word that it runs.
	early *protocol.Resize

	expires time.Time
	wait    wait
	// reason is why the manager is stopping it. The node knows only that it was told to.
	reason containerEnd
	// What its node last said of it. A running one has a remark only if it will not stop.
	used   protocol.Consumption
	remark string
}

type containerState uint8

const (
	containerGranted  containerState = iota // no token for it has left the manager
	containerAcquired                       // its token is out, so it may start at any moment
	containerRunning
	containerStopping // its room stays taken until the node confirms
	containerEnded
)

type containerEvent uint8

const (
	containerDelivered containerEvent = iota
	containerSeen
	containerStop
	containerExited
	containerLost // with its node
)

type containerEnd struct {
	exit        exit.Status
	diagnostics string
}

type (
	containerTable = lifecycle.Table[containerState, containerEvent, *container, containerEnd]
	containerRule  = lifecycle.Rule[containerState, containerEvent, *container, containerEnd]
)

func containerLifecycle() containerTable {
	in := lifecycle.In[containerState]
	return lifecycle.New([]containerRule{
		{From: in(containerGranted), On: containerDelivered, To: containerAcquired, Do: (*container).awaitStart},
		{From: in(containerGranted), On: containerStop, To: containerEnded, Do: (*container).revoke},
		{From: in(containerGranted), On: containerLost, To: containerEnded, Do: (*container).revoke},
		{From: in(containerAcquired), On: containerSeen, To: containerRunning, Do: (*container).started},
		{From: in(containerAcquired, containerRunning), On: containerStop, To: containerStopping, Do: (*container).kill},
		{From: in(containerAcquired, containerRunning), On: containerExited, To: containerEnded, Do: (*container).end},
		{From: in(containerAcquired, containerRunning), On: containerLost, To: containerEnded, Do: (*container).end},
		{From: in(containerStopping), On: containerExited, To: containerEnded, Do: (*container).stopped},
		{From: in(containerStopping), On: containerLost, To: containerEnded, Do: (*container).stopped},
	})
}

func (k *container) fire(event containerEvent, end containerEnd) bool {
	return k.app.core.containerRules.Fire(k, &k.state, event, end)
}

func (c *Core) find(which id.Container) *container {
	if a := c.apps[which.App()]; a != nil {
		return a.containers[which]
	}
	return nil
}

// track puts a container that the scheduler holds on the books of its application and node.
func (c *Core) track(held scheduler.Container, state containerState) *container {
	k := &container{Container: held, app: c.apps[held.ID.App()], node: c.nodes[held.Node], state: state}
	k.app.containers[k.ID], k.node.containers[k.ID] = k, k
	k.app.visit(k.Node)
	k.charge(k.Size)
	if k.Master {
		k.app.attempt.master = k
	} else {
		c.timers.disarm(&k.app.patience)
	}
	return k
}

func (k *container) untrack() {
	k.app.core.unstarted.remove(k)
	delete(k.app.containers, k.ID)
	delete(k.node.containers, k.ID)
	delete(k.app.inbox.doomed, k.ID)
	k.charge(resource.Vector{}.Sub(k.Size))
}

func (k *container) charge(change resource.Vector) {
	k.app.hold(change)
	k.node.granted = k.node.granted.Add(change)
	k.node.stir()
}

func (c *Core) granted(held scheduler.Container) {
	k := c.track(held, containerGranted)
	if k.Master {
		k.app.attempt.fire(attemptGranted, attemptEnd{})
		return
	}
	k.app.inbox.granted = append(k.app.inbox.granted, k)
	k.app.wakeMaster()
}

// decided carries out what the scheduler has decided about a container that it granted before.
func (k *container) decided(d scheduler.Decision) {
	switch d.Kind {
	case scheduler.Grant:
	case scheduler.Grow:
		k.resized(d.Container.Size, true)
	case scheduler.Warn:
		k.app.doom(k.ID)
	case scheduler.Spare:
		delete(k.app.inbox.doomed, k.ID)
	case scheduler.Preempt:
		k.fire(containerStop, containerEnd{exit.Preempted, "Container preempted by scheduler, to give another queue its share."})
	}
}

// revoke takes back a grant that nobody has heard of. A master that still wants
// it gets another in its place.
func (k *container) revoke(end containerEnd) {
	a := k.app
	k.untrack()
	if !k.Master && k.ID.Attempt == a.attempt.id && !a.decided() {
		a.core.sched.Revoke(a.core.now, k.ID)
	} else {
		a.core.sched.Release(k.ID)
	}
	if a.attempt.master == k {
		a.attempt.masterEnded(k.status(end), true)
	}
	a.checkDrained()
}

func (k *container) kill(reason containerEnd) {
	k.reason = reason
	k.app.core.unstarted.remove(k)
	k.node.kill(k.ID)
}

// stopped ends a container that the manager was stopping. If it ended in a way
// of its own first, that is the truth about it.
func (k *container) stopped(reported containerEnd) {
	switch reported.exit {
	case exit.KilledByManager, exit.KilledAfterApp, exit.Aborted:
		k.end(k.reason)
	default:
		k.end(reported)
	}
}

func (k *container) end(end containerEnd) {
	a := k.app
	k.untrack()
	a.core.sched.Release(k.ID)
	k.enter(k.status(end))
	if end.exit == exit.Preempted {
		k.chargePreemption()
	}
	if a.attempt.master == k {
		a.attempt.masterEnded(k.status(end), false)
	} else if !k.Master {
		a.tellEnded(k.status(end), k.node)
	}
	a.checkDrained()
}

func (k *container) chargePreemption() {
	u := &k.app.Usage
	u.Preempted = u.Preempted.Add(k.Size)
	u.PreemptedMillis = u.PreemptedMillis.Add(k.Size.Times(k.app.core.now.Sub(k.Granted).Milliseconds()))
	if k.Master {
		u.PreemptedMasters++
	} else {
		u.PreemptedTasks++
	}
}

func (k *container) status(end containerEnd) protocol.ContainerStatus {
	return protocol.ContainerStatus{
		ID: k.ID, Size: k.Size, Ended: true, Exit: end.exit, Used: k.used,
		Diagnostics: protocol.Clip(end.diagnostics, maxContainerDiagnosticsBytes),
	}
}

func (k *container) grant() protocol.Grant {
	return protocol.Grant{
		ID: k.ID, Node: k.Node, User: k.app.User.Name, Size: k.Size, Priority: k.Priority, RequestID: k.RequestID,
		Label: k.Label, Master: k.Master, Version: k.version, Created: k.Granted, Expires: k.expires, Lease: k.node.lease,
	}
}

func (k *container) placement() protocol.Placement {
	return protocol.Placement{Grant: k.grant(), HTTPPort: k.node.httpPort}
}

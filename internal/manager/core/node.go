package core

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// node is a NodeManager, present or recently departed.
type node struct {
	core     *Core
	id       id.Node
	state    nodeState
	duty     duty
	shown    protocol.NodeState // what the two amount to
	httpPort int32
	rack     string
	version  string
	ownLabel *string // the partition that it claims for itself
	capacity resource.Vector
	health   protocol.Health
	usage    protocol.NodeUsage
	lease    int64

	addresses []string
	// guests holds the applications that a draining node waits for.
	guests  map[id.App]*app
	stirred bool // it is listed in core.stirred

	quiet, deadline, saveAgain timer

	containers map[id.Container]*container
	granted    resource.Vector
	// strays run on the node but are on no application's books. They are being
	// killed, and their room is withheld until the node confirms.
	strays map[id.Container]resource.Vector
	// awaited holds the attempts whose masters it should report to a restarted manager.
	awaited []*attempt

	native  bool            // it is Bobbin's; see foreign.go for the others
	beating bool            // it has sent a heartbeat since it registered
	pending protocol.Orders // for the next heartbeat
	last    protocol.Orders // the latest answer, kept to be given again
	rung    bool            // it was woken, and has not called since

	answered int32 // the id of the heartbeat that last answers; -1 for none
	// issued is the id of the latest answer. It outlasts a registration, so that the answer
	// to a late copy of an old heartbeat cannot pass for one that the node has had.
	issued int32
}

type nodeState uint8

const (
	nodeExpected nodeState = iota // known from the store, but not heard from since the restart
	nodeRunning
	nodeSilent // late with a heartbeat: it keeps its containers, but gets no more
	nodeSick
	nodeLost
	nodeShutdown
	nodeStates
)

var shownNodeStates = [nodeStates]protocol.NodeState{
	nodeExpected: protocol.NodeNew,
	nodeRunning:  protocol.NodeRunning,
	nodeSilent:   protocol.NodeRunning,
	nodeSick:     protocol.NodeUnhealthy,
	nodeLost:     protocol.NodeLost,
	nodeShutdown: protocol.NodeShutdown,
}

type nodeEvent uint8

const (
	nodeHeardWell nodeEvent = iota
	nodeHeardSick
	nodeFellSilent
	nodeExpired
	nodeLeft
	nodeDismissed // by the include and exclude files
)

// The detail of a node's event is the state that it was in.
type (
	nodeTable = lifecycle.Table[nodeState, nodeEvent, *node, nodeState]
	nodeRule  = lifecycle.Rule[nodeState, nodeEvent, *node, nodeState]
)

func nodeLifecycle() nodeTable {
	in := lifecycle.In[nodeState]
	known := in(nodeExpected, nodeRunning, nodeSilent, nodeSick)
	return lifecycle.New([]nodeRule{
		{From: in(nodeExpected, nodeSilent, nodeSick), On: nodeHeardWell, To: nodeRunning, Do: (*node).moved},
		{From: in(nodeExpected, nodeRunning, nodeSilent), On: nodeHeardSick, To: nodeSick, Do: (*node).moved},
		{From: in(nodeLost, nodeShutdown), On: nodeHeardWell, To: nodeRunning, Do: (*node).rejoin},
		{From: in(nodeLost, nodeShutdown), On: nodeHeardSick, To: nodeSick, Do: (*node).rejoin},
		{From: in(nodeRunning), On: nodeFellSilent, To: nodeSilent, Do: (*node).moved},
		{From: known, On: nodeExpired, To: nodeLost, Do: (*node).depart},
		{From: known, On: nodeLeft, To: nodeShutdown, Do: (*node).depart},
		{From: known, On: nodeDismissed, To: nodeShutdown, Do: (*node).dismiss},
	})
}

func (c *Core) addNode(nodeID id.Node, state nodeState, d duty) *node {
	n := &node{core: c, id: nodeID, state: state, duty: d, containers: map[id.Container]*container{}}
	c.nodes[nodeID], n.shown = n, n.appearance()
	c.nodeCounts[state]++
	c.shownCounts[n.shown]++
	return n
}

func (n *node) fire(event nodeEvent) { n.core.nodeRules.Fire(n, &n.state, event, n.state) }

// present reports whether the node is registered with this manager.
func (n *node) present() bool { return n.state >= nodeRunning && n.state <= nodeSick }

func (n *node) departed() bool { return n.state > nodeSick }

func (n *node) moved(from nodeState) {
	c := n.core
	c.nodeCounts[from]--
	c.nodeCounts[n.state]++
	if c.nodeCounts[nodeExpected] == 0 {
		c.timers.disarm(&c.recovering)
	}
	n.show()
}

func (n *node) appearance() protocol.NodeState {
	switch {
	case n.duty == dutyDrained:
		return protocol.NodeDecommissioned
	case n.draining():
		return protocol.NodeDecommissioning
	}
	return shownNodeStates[n.state]
}

// show lets the scheduler, the masters and the operator know of a change in the node's state or duty.
func (n *node) show() {
	n.offer()
	c, was := n.core, n.shown
	n.shown = n.appearance()
	c.shownCounts[was]--
	c.shownCounts[n.shown]++
	if was == n.shown || was == protocol.NodeNew && n.shown == protocol.NodeRunning {
		return
	}
	if was.Gone() || n.shown.Gone() {
		n.save()
	}
	c.emit(Notice{"node is " + n.shown.String(), n.id.String(), n.health.Report})
	for _, a := range c.appsInOrder() {
		if a.attempt.state == attemptRunning {
			a.tellNodeChanged(n)
		}
	}
}

// offer tells the scheduler what the node has to give.
func (n *node) offer() {
	if !n.present() {
		return
	}
	if n.duty == dutyDrained {
		n.core.sched.RemoveNode(n.id)
		return
	}
	room := n.capacity
	for _, size := range n.strays {
		room = room.Sub(size)
	}
	if n.draining() {
		room = room.Min(n.granted) // so that no queue's share counts on room that it cannot have
	}
	n.core.sched.SetNode(scheduler.NodeSpec{
		ID: n.id, Rack: n.rack, Label: n.label(), Capacity: room.Max(resource.Vector{}),
		Paused: n.state != nodeRunning || n.draining() || !n.native && !n.beating, Foreign: !n.native,
	})
}

// heard notes that the node lives, and how it says that it is.
func (n *node) heard(health protocol.Health) {
	health.Report = protocol.Clip(health.Report, maxTextBytes)
	n.health = health
	n.core.after(&n.quiet, n.core.config.NodeSilence, n.fallSilent)
	if health.Sick {
		n.fire(nodeHeardSick)
	} else {
		n.fire(nodeHeardWell)
	}
}

func (n *node) fallSilent() {
	config := &n.core.config
	n.fire(nodeFellSilent)
	n.core.after(&n.quiet, config.NodeExpiry-config.NodeSilence, n.expire)
}

func (n *node) expire() {
	n.health.Report = fmt.Sprintf("silent for %v (yarn.nm.liveness-monitor.expiry-interval-ms)", n.core.config.NodeExpiry)
	n.fire(nodeExpired)
}

// dismiss writes a barred node off. It hears of that when it next calls.
func (n *node) dismiss(from nodeState) {
	// As in Hadoop, one that is merely not included has shut down, unless it was drained first.
	if _, excluded, _ := n.core.roster.Hosts.judge(n.id, n.addresses); excluded {
		n.duty = dutyDrained
	}
	n.depart(from)
}

func (n *node) depart(from nodeState) {
	c := n.core
	c.timers.disarm(&n.quiet)
	c.timers.disarm(&n.deadline)
	if n.guests = nil; n.draining() {
		n.duty = dutyServing // the order stands, and holds again if it returns
	}
	n.moved(from)
	how := map[protocol.NodeState]string{protocol.NodeLost: "lost", protocol.NodeShutdown: "shut down", protocol.NodeDecommissioned: "decommissioned"}
	why := containerEnd{exit.Aborted, fmt.Sprintf("Its node %v was %s.", n.id, how[n.shown])}
	for _, k := range inOrder(n.containers) {
		k.fire(containerLost, why)
	}
	n.loseUnreportedMasters(why, nil)
	c.sched.RemoveNode(n.id)
	n.reset()
	c.emit(WakeNode{n.id})

	c.departed = append(c.departed, n)
	if oldest := c.departed[0]; len(c.departed) > keptDepartedNodes {
		c.departed = c.departed[1:]
		c.nodeCounts[oldest.state]--
		c.shownCounts[oldest.shown]--
		c.timers.disarm(&oldest.saveAgain)
		delete(c.nodes, oldest.id)
		c.emit(SaveNode{Record: NodeRecord{ID: oldest.id}, Delete: true})
	}
}

// reset forgets what only held for one registration.
func (n *node) reset() {
	n.core.strays -= len(n.strays)
	n.beating, n.answered = false, -1
	n.strays, n.pending, n.last, n.rung, n.usage = nil, protocol.Orders{}, protocol.Orders{}, false, protocol.NodeUsage{}
}

func (n *node) rejoin(from nodeState) {
	n.core.departed = slices.DeleteFunc(n.core.departed, func(m *node) bool { return m == n })
	n.moved(from)
}

func (n *node) save() {
	state := protocol.NodeRunning
	if n.shown.Gone() {
		state = n.shown
	}
	n.core.emit(SaveNode{Record: NodeRecord{ID: n.id, State: state}})
}

func (n *node) report() protocol.NodeReport {
	r := protocol.NodeReport{
		ID: n.id, HTTPPort: n.httpPort, Rack: n.rack, Label: n.label(), Version: n.version, State: n.shown,
		Health: n.health, Capacity: n.capacity, Granted: n.granted, Containers: int32(len(n.containers)), Usage: n.usage,
	}
	if n.draining() {
		if term, _ := n.term(); !term.Deadline.IsZero() {
			r.DrainTimeout = new(max(term.Deadline.Sub(n.core.now), 0))
		}
	}
	return r
}

func (c *Core) appsInOrder() []*app {
	return slices.SortedFunc(maps.Values(c.apps), func(a, b *app) int { return a.id().Compare(b.id()) })
}

func (c *Core) nodesInOrder() []*node {
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *node) int { return a.id.Compare(b.id) })
}

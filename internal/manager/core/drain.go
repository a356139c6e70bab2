package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// duty is how far a node has come on its way out of service. It is apart from
// the node's state, since a draining node can still fall sick or silent. Only the
// roster is stored: the duty follows from it, and from what the node holds.
type duty uint8

const (
	dutyServing  duty = iota
	dutyDraining      // it gets no work, and waits for its containers and their applications
	dutyEvicting      // its time is up, and its containers are being stopped
	dutyDrained
)

type dutyEvent uint8

const (
	dutyOrdered dutyEvent = iota
	dutyOverdue
	dutyEmptied
	dutyLifted
)

type (
	dutyTable = lifecycle.Table[duty, dutyEvent, *node, struct{}]
	dutyRule  = lifecycle.Rule[duty, dutyEvent, *node, struct{}]
)

func dutyLifecycle() dutyTable {
	in := lifecycle.In[duty]
	return lifecycle.New([]dutyRule{
		{From: in(dutyServing, dutyDraining), On: dutyOrdered, To: dutyDraining, Do: (*node).awaitApps},
		{From: in(dutyDraining, dutyEvicting), On: dutyOverdue, To: dutyEvicting, Do: (*node).evict},
		{From: in(dutyDraining, dutyEvicting), On: dutyEmptied, To: dutyDrained, Do: (*node).endDrain},
		{From: in(dutyDraining, dutyEvicting, dutyDrained), On: dutyLifted, To: dutyServing, Do: (*node).endDrain},
	})
}

// partingTime is how long a barred node stays after it has drained, so that it
// hears of its applications' ends, and their clients read the last of its logs.
const partingTime = 5 * time.Second

func (n *node) fireDuty(event dutyEvent) { n.core.dutyRules.Fire(n, &n.duty, event, struct{}{}) }

func (n *node) draining() bool { return n.duty == dutyDraining || n.duty == dutyEvicting }

func (n *node) barred() bool { return n.core.roster.Hosts.bar(n.id, n.addresses) }

// leaving reports whether it is barred, but has been let stay for now.
func (n *node) leaving() bool {
	_, leaving := n.core.roster.Leaving[n.id]
	return leaving && !n.departed()
}

// term returns the order on the node that has the earliest deadline.
func (n *node) term() (first Term, ordered bool) {
	r := &n.core.roster
	terms := []Term{r.Drains[n.id], r.Drains[id.Node{Host: n.id.Host}]}
	if n.leaving() {
		terms = append(terms, r.Leaving[n.id])
	}
	for _, t := range terms {
		if !t.Since.IsZero() && (first.Deadline.IsZero() || !t.Deadline.IsZero() && t.Deadline.Before(first.Deadline)) {
			first, ordered = t, true
		}
	}
	return first, ordered
}

// review brings the node's duty in line with the roster.
func (n *node) review() {
	c := n.core
	c.timers.disarm(&n.deadline)
	term, ordered := n.term()
	switch {
	case n.departed():
		if _, excluded, _ := c.roster.Hosts.judge(n.id, n.addresses); !ordered && !excluded {
			n.fireDuty(dutyLifted)
		}
	case !ordered:
		n.fireDuty(dutyLifted)
	case n.duty == dutyDrained:
		n.part()
	case n.duty == dutyEvicting || !term.Deadline.IsZero() && !term.Deadline.After(c.now):
		n.fireDuty(dutyOrdered)
		n.fireDuty(dutyOverdue)
	default:
		n.fireDuty(dutyOrdered)
		if !term.Deadline.IsZero() {
			c.timers.arm(&n.deadline, term.Deadline, n.review)
		}
	}
}

// awaitApps notes the applications that have had a container here, and so may
// still need what it left: the output of maps, say.
func (n *node) awaitApps(struct{}) {
	n.guests = map[id.App]*app{}
	for appID, a := range n.core.apps {
		if _, visited := slices.BinarySearchFunc(a.Nodes, n.id, id.Node.Compare); visited && a.state < appDraining {
			n.guests[appID] = a
		}
	}
	n.show()
	n.stir()
}

func (n *node) evict(struct{}) {
	n.guests = nil
	for _, k := range inOrder(n.containers) {
		k.fire(containerStop, containerEnd{exit.Aborted, fmt.Sprintf("Its node %v was drained, and the time for that ran out.", n.id)})
	}
	n.stir()
}

func (n *node) endDrain(struct{}) {
	n.guests = nil
	n.core.timers.disarm(&n.deadline)
	n.show()
	n.part()
}

func (n *node) part() {
	if n.duty == dutyDrained && n.leaving() {
		n.core.after(&n.deadline, partingTime, func() { n.fire(nodeDismissed) })
	}
}

// stir has a draining node looked at when the step ends, and its books are whole.
func (n *node) stir() {
	if n.draining() && !n.stirred {
		n.stirred = true
		n.core.stirred = append(n.core.stirred, n)
	}
}

func (c *Core) settleDrains() {
	for _, n := range c.stirred {
		n.stirred = false
		if n.present() && len(n.containers)+len(n.strays)+len(n.guests) == 0 {
			n.fireDuty(dutyEmptied)
		}
		n.offer()
	}
	c.stirred = nil
}

// leaveNodes tells draining nodes that the application needs them no more.
func (a *app) leaveNodes() {
	for _, nodeID := range a.Nodes {
		if n := a.core.nodes[nodeID]; n != nil && n.guests[a.id()] != nil {
			delete(n.guests, a.id())
			n.stir()
		}
	}
}

// Drains describes the nodes that are out of service or on their way, in the order
// of their ids. A target with a host picks one node, or with port 0 those of a host.
func (c *Core) Drains(target id.Node) (reports []protocol.DrainReport) {
	for _, n := range c.nodesInOrder() {
		term, ordered := n.term()
		if !ordered && n.duty == dutyServing || target.Host != "" && !covers(target, n.id) {
			continue
		}
		r := protocol.DrainReport{
			Node: n.id, State: n.shown, Barred: n.barred(), Deadline: term.Deadline, Containers: int32(len(n.containers)), AppCount: int32(len(n.guests)),
		}
		running := map[id.App]int32{}
		for _, k := range inOrder(n.containers) {
			if running[k.ID.App()]++; k.state == containerStopping && k.remark != "" {
				r.Stuck = fmt.Sprintf("%v: %s", k.ID, k.remark)
			}
		}
		for _, appID := range slices.SortedFunc(maps.Keys(n.guests), id.App.Compare)[:min(len(n.guests), shownGuests)] {
			a := n.guests[appID]
			r.Apps = append(r.Apps, protocol.Guest{App: appID, User: a.User.Name, Containers: running[appID]})
		}
		reports = append(reports, r)
	}
	return reports
}

// LeavingNodes returns the barred nodes that are still finishing their work.
func (c *Core) LeavingNodes() (nodes []id.Node) {
	for _, n := range c.nodesInOrder() {
		if n.leaving() && n.draining() {
			nodes = append(nodes, n.id)
		}
	}
	return nodes
}

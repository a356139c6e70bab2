package core

import (
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// inbox holds what an application's master has yet to hear. It belongs to the
// application, since ends of kept containers must reach whichever master comes next.
type inbox struct {
	granted   []*container // some may have been revoked since
	inherited []*container
	ended     []ending
	// told holds the ends in the latest answer. Their nodes keep them, for a
	// restarted manager to tell again, until the master shows that it has heard.
	told    []ending
	resized []protocol.Resized
	refused []protocol.RefusedResize
	nodes   map[id.Node]*node
	doomed  map[id.Container]struct{}
	// released holds containers that the master gave up before a restarted
	// manager had heard of them.
	released map[id.Container]struct{}
	// rung says that the master was woken, and has not called since.
	rung bool
}

type ending struct {
	status protocol.ContainerStatus
	node   *node
}

func (a *app) wakeMaster() {
	if !a.inbox.rung {
		a.inbox.rung = true
		a.core.emit(WakeMaster{a.id()})
	}
}

// concerns reports whether the current master, or a later one, should hear of a container.
func (a *app) concerns(container id.Container) bool {
	return !a.attempt.over() && (container.Attempt == a.attempt.id || a.Submission.KeepContainers)
}

func (a *app) tellEnded(status protocol.ContainerStatus, n *node) {
	if !a.concerns(status.ID) {
		n.forget(status.ID)
		return
	}
	a.inbox.ended = append(a.inbox.ended, ending{status, n})
	a.wakeMaster()
}

func (a *app) tellNodeChanged(n *node) {
	if a.inbox.nodes == nil {
		a.inbox.nodes = map[id.Node]*node{}
	}
	a.inbox.nodes[n.id] = n
	a.wakeMaster()
}

func (a *app) doom(container id.Container) {
	if a.inbox.doomed == nil {
		a.inbox.doomed = map[id.Container]struct{}{}
	}
	a.inbox.doomed[container] = struct{}{}
	a.wakeMaster()
}

// discardNews empties the inbox for the next attempt.
func (a *app) discardNews() {
	old := a.inbox
	a.inbox = inbox{doomed: old.doomed, released: old.released}
	for _, e := range slices.Concat(old.told, old.ended) {
		a.tellEnded(e.status, e.node)
	}
}

// acknowledge lets the nodes forget the ends in the answer that the master has now seen.
func (b *inbox) acknowledge() {
	for _, e := range b.told {
		e.node.forget(e.status.ID)
	}
	b.told = nil
}

// deliver moves news into an answer. What does not fit stays for the next.
func (b *inbox) deliver(answer *protocol.Allocation) {
	granted := take(&b.granted)
	answer.Granted = slices.Grow(answer.Granted, len(granted))
	for _, k := range granted {
		if k.fire(containerDelivered, containerEnd{}) {
			answer.Granted = append(answer.Granted, k.placement())
		}
	}
	for _, k := range take(&b.inherited) {
		if k.state == containerRunning {
			answer.Inherited = append(answer.Inherited, k.placement())
		}
	}
	b.told = take(&b.ended)
	answer.Ended = slices.Grow(answer.Ended, len(b.told))
	for _, e := range b.told {
		answer.Ended = append(answer.Ended, e.status)
	}
	answer.Resized, answer.Refused, b.resized, b.refused = b.resized, b.refused, nil, nil
	if len(b.doomed) > 0 {
		answer.Doomed = slices.SortedFunc(maps.Keys(b.doomed), id.Container.Compare)
	}
	if len(b.nodes) > 0 {
		for _, nodeID := range slices.SortedFunc(maps.Keys(b.nodes), id.Node.Compare) {
			answer.ChangedNodes = append(answer.ChangedNodes, b.nodes[nodeID].report())
		}
		b.nodes = nil
	}
	b.rung = len(b.granted)+len(b.inherited)+len(b.ended) > 0
}

// take removes one answer's worth from the front of a queue.
func take[T any](queue *[]T) []T {
	taken := *queue
	if len(taken) <= maxNewsPerReply {
		*queue = nil
		return taken
	}
	*queue = taken[maxNewsPerReply:]
	return taken[:maxNewsPerReply:maxNewsPerReply]
}

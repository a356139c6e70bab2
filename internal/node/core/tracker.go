package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// MaxStatuses bounds the statuses in one heartbeat. The rest follow at once.
const MaxStatuses = 512

const (
	defaultInterval = time.Second
	minBackoff      = 20 * time.Millisecond
	maxBackoff      = 500 * time.Millisecond
)

// Call is a message for the manager. Exactly one of Register, Heartbeat and
// Unregister is set.
type Call struct {
	// Serial differs each time that a call is sent, and comes back with the
	// answer. Response ids start again at each registration, and a Welcome has
	// none, so they alone cannot tell a late answer from the awaited one.
	Serial     uint64
	Register   *protocol.Registration
	Heartbeat  *protocol.Heartbeat
	Unregister bool
}

type phase uint8

const (
	joining phase = iota
	joined
	gone // unregistered or dismissed
)

// tracker is the node's side of its conversation with the manager.
type tracker struct {
	phase      phase
	lease      int64
	responseID int32
	dismissal  error

	serial  uint64
	pending *Call     // unanswered, and repeated as it is
	due     time.Time // of the repeat, or else of the next heartbeat with no news
	backoff time.Duration

	news   []*container
	stale  []*container
	rung   bool
	usage  protocol.NodeUsage
	health protocol.Health
}

// announce queues a container's status for the next heartbeat.
func (t *tracker) announce(c *container) {
	if !c.news {
		c.news = true
		t.news = append(t.news, c)
	}
}

// Ring says that the manager has orders waiting.
func (n *Core) Ring() { n.rung = true }

// Measured sets the usage that heartbeats carry from now on.
func (n *Core) Measured(usage protocol.NodeUsage) { n.usage = usage }

// Checked sets the node's health. The manager hears of a change at once.
func (n *Core) Checked(health protocol.Health) {
	n.rung = n.rung || health.Sick != n.health.Sick || health.Report != n.health.Report
	n.health = health
}

// healthAt stamps the health of a node that has never been checked.
func (n *Core) healthAt(now time.Time) protocol.Health {
	health := n.health
	if health.Checked.IsZero() {
		health.Checked = now
	}
	return health
}

// Registered reports whether the manager has welcomed the node and not yet sent it away.
func (n *Core) Registered() bool { return n.phase == joined }

// Wake returns when [Core.Next] will have a call even if nothing else happens.
// That may be in the past. ok is false once the node has no more to say.
func (n *Core) Wake() (at time.Time, ok bool) {
	if n.pending == nil && (n.phase == joining || n.rung || len(n.news) > 0 || n.leaving && n.live == 0) {
		return time.Time{}, n.phase != gone
	}
	return n.due, n.phase != gone
}

// Next returns the call to send now, if there is one.
func (n *Core) Next(now time.Time) (Call, bool) {
	n.sweep(now)
	if at, ok := n.Wake(); !ok || now.Before(at) {
		return Call{}, false
	}
	switch {
	case n.pending != nil:
	case n.phase == joining:
		n.pending = &Call{Register: n.registration(now)}
	case n.leaving && n.live == 0 && len(n.news) == 0:
		n.pending = &Call{Unregister: true}
	default:
		n.pending = &Call{Heartbeat: n.heartbeat(now)}
	}
	n.serial++
	n.pending.Serial, n.due = n.serial, now.Add(n.config.CallTimeout)
	return *n.pending, true
}

func (n *Core) registration(now time.Time) *protocol.Registration {
	r := &protocol.Registration{
		Node: n.config.Node, HTTPPort: n.config.HTTPPort, Capacity: n.config.Capacity,
		Version: n.config.Version, Label: n.config.Label,
		Health: n.healthAt(now), Native: true,
	}
	n.news = nil
	for _, a := range n.sortedApps() {
		if a.hasFolder {
			r.Apps = append(r.Apps, a.id)
		}
		for _, c := range a.sorted() {
			c.news = false
			r.Containers = append(r.Containers, c.held())
		}
	}
	return r
}

func (n *Core) heartbeat(now time.Time) *protocol.Heartbeat {
	h := &protocol.Heartbeat{Node: n.config.Node, ResponseID: n.responseID, Health: n.healthAt(now), Usage: n.usage}
	count := min(len(n.news), MaxStatuses)
	for _, c := range n.news[:count] {
		c.news = false
		h.Containers = append(h.Containers, c.status())
	}
	clear(n.news[:count])
	n.news, n.rung = n.news[count:], false
	n.addUse(h)
	return h
}

// addUse adds running containers whose use has changed, as far as there is room.
func (n *Core) addUse(h *protocol.Heartbeat) {
	news := h.Containers
	n.stale = slices.DeleteFunc(n.stale, func(c *container) bool {
		if c.launched() && len(h.Containers) == MaxStatuses {
			return false
		}
		if c.launched() && !slices.ContainsFunc(news, func(s protocol.ContainerStatus) bool { return s.ID == c.grant.ID }) {
			h.Containers = append(h.Containers, c.status())
		}
		c.stale = false
		return true
	})
}

func (n *Core) awaits(serial uint64) bool { return n.pending != nil && n.pending.Serial == serial }

// Failed says that a call will not be answered, so that it is repeated after a
// short pause and not only after Config.CallTimeout.
func (n *Core) Failed(now time.Time, serial uint64) {
	if n.awaits(serial) {
		n.backoff = min(max(2*n.backoff, minBackoff), maxBackoff)
		n.due = now.Add(n.backoff)
	}
}

// Welcomed takes the answer to a registration.
func (n *Core) Welcomed(now time.Time, serial uint64, welcome protocol.Welcome) {
	if !n.awaits(serial) || n.pending.Register == nil {
		return
	}
	sent := n.pending.Register
	n.pending, n.backoff = nil, 0
	if welcome.Action == protocol.Shutdown {
		n.dismiss(welcome.Message)
		return
	}
	// The first heartbeat goes at once: it fetches the interval, and the orders
	// that the registration gave rise to.
	n.phase, n.lease, n.responseID, n.due = joined, welcome.Lease, 0, now
	for _, c := range sent.Containers {
		n.delivered(c.ContainerStatus)
	}
}

// Ordered takes the answer to a heartbeat.
func (n *Core) Ordered(now time.Time, serial uint64, orders protocol.Orders) {
	if !n.awaits(serial) || n.pending.Heartbeat == nil {
		return
	}
	// The manager chooses the id of its first answer after a registration.
	if orders.Action == protocol.Proceed && n.responseID != 0 && orders.ResponseID != protocol.NextResponseID(n.responseID) {
		n.Failed(now, serial)
		return
	}
	sent := n.pending.Heartbeat
	n.pending, n.backoff = nil, 0
	switch orders.Action {
	case protocol.Proceed:
		n.responseID, n.due = orders.ResponseID, now.Add(cmp.Or(orders.Interval, defaultInterval))
		for _, s := range sent.Containers {
			n.delivered(s)
		}
		n.obey(now, orders)
	case protocol.Shutdown:
		n.dismiss(orders.Message)
	default:
		n.phase = joining
	}
}

// Unregistered takes the answer to an unregistration.
func (n *Core) Unregistered(serial uint64) {
	if n.awaits(serial) && n.pending.Unregister {
		n.pending = nil
		n.depart()
	}
}

// delivered notes that the manager has heard a status.
func (n *Core) delivered(s protocol.ContainerStatus) {
	if c := n.find(s.ID); c != nil && s.Ended {
		c.told = true
		if c.app.ended() && !c.news {
			n.drop(c)
		}
	}
}

func (n *Core) obey(now time.Time, orders protocol.Orders) {
	for _, grant := range orders.Resize {
		if c := n.find(grant.ID); c != nil {
			n.resize(c, grant)
		}
	}
	for _, signal := range orders.Signals {
		_ = n.Signal(signal) // a signal for a container that is not here concerns nobody
	}
	for _, container := range orders.Kill {
		n.killForManager(now, container)
	}
	for _, container := range orders.Forget {
		if c := n.find(container); c != nil && c.state == ended {
			n.drop(c)
		}
	}
	for _, application := range orders.EndApps {
		n.endApp(now, application)
	}
}

// killForManager sees to it that the manager hears of a container. One that is
// already on its way out is reported when it has gone: answering at once would
// make a manager that repeats the order and this node spin.
func (n *Core) killForManager(now time.Time, container id.Container) {
	switch c := n.find(container); {
	case c == nil:
		n.bar(now, container)
	case c.state == ended || n.kill(c, exit.KilledByManager):
		n.announce(c)
	}
}

// ErrDismissed says that the manager has sent the node away.
var ErrDismissed = errors.New("the ResourceManager shut this node down")

func (n *Core) dismiss(message string) {
	n.dismissal = fmt.Errorf("%w: %s", ErrDismissed, cmp.Or(message, "it gave no reason"))
	n.leave(exit.KilledByManager)
	n.depart()
}

// depart ends the conversation. The manager has written off all that was here.
func (n *Core) depart() {
	n.phase = gone
	for _, a := range n.sortedApps() {
		for _, c := range a.sorted() {
			if c.state == ended {
				n.drop(c)
			}
		}
	}
}

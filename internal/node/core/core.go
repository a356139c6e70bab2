// Package core is a NodeManager as a step function: calls, answers and the time
// go in, and effects come out. It does no I/O, and is not safe for concurrent use.
//
// After any input the driver drains [Core.Effects], sends what [Core.Next]
// returns, and arranges to ask Next again at [Core.Wake].
package core

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Config is what a node says of itself, and its timers.
type Config struct {
	Node     id.Node
	HTTPPort int32
	Capacity resource.Vector
	Version  string
	Label    *string
	Services []string // the auxiliary services that it runs

	// GrantLifetime is how long the manager's grants last, and so how long a
	// refusal to start one must be remembered. 0 means 10 minutes.
	GrantLifetime time.Duration
	// CallTimeout is how long a call to the manager may go unanswered before it
	// is repeated. 0 means 10 seconds.
	CallTimeout time.Duration
	// MaxRemembered bounds the used grants that are remembered for one
	// application. Past it, its oldest grants count as expired. 0 means 32,768.
	MaxRemembered int
}

// Core is one node's state.
type Core struct {
	config    Config
	lifecycle table
	apps      map[id.App]*app
	live      int // containers that have not ended
	effects   []Effect
	nextSweep time.Time
	leaving   bool
	tracker
}

// New returns a node that is about to register.
func New(config Config) *Core {
	config.GrantLifetime = cmp.Or(config.GrantLifetime, 10*time.Minute)
	config.CallTimeout = cmp.Or(config.CallTimeout, 10*time.Second)
	config.MaxRemembered = cmp.Or(config.MaxRemembered, 1<<15)
	return &Core{config: config, lifecycle: newTable(), apps: map[id.App]*app{}}
}

// Start accepts a container, or refuses it and changes nothing.
func (n *Core) Start(now time.Time, grant protocol.Grant, launch protocol.Launch) error {
	if n.leaving {
		// The container is not at fault: whoever keeps asking hears of its end when the node has left.
		return protocol.Refuse(protocol.ErrNotReady, "node %v is shutting down", n.config.Node)
	}
	// Reuse comes before a stale lease, so that a caller who retries across a
	// registration learns that its container runs.
	if err := cmp.Or(n.checkJoined(), n.checkUnused(grant), n.checkGrant(now, grant)); err != nil {
		return err
	}
	for _, s := range launch.Services {
		if !slices.Contains(n.config.Services, s.Service) {
			return protocol.Refuse(protocol.ErrUnknownService, "node %v has no auxiliary service %q", n.config.Node, s.Service)
		}
	}
	if !grant.Created.IsZero() {
		n.config.GrantLifetime = max(n.config.GrantLifetime, grant.Expires.Sub(grant.Created))
	}
	c := n.admit(grant, localizing)
	n.announce(c)
	n.emit(Localize{Grant: grant, Launch: launch})
	return nil
}

func (n *Core) checkJoined() error {
	if n.phase != joined {
		return protocol.Refuse(protocol.ErrNotReady, "node %v is registering with the ResourceManager: try again shortly", n.config.Node)
	}
	return nil
}

// checkGrant says why a token's grant is no good here and now.
func (n *Core) checkGrant(now time.Time, grant protocol.Grant) error {
	switch {
	case grant.Node != n.config.Node:
		return protocol.Refuse(protocol.ErrBadToken, "%v was granted on node %v, and this is %v", grant.ID, grant.Node, n.config.Node)
	case grant.Lease != n.lease:
		return protocol.Refuse(protocol.ErrStaleGrant, "%v was granted before node %v last registered: ask for another container", grant.ID, n.config.Node)
	case !now.Before(grant.Expires):
		return protocol.Refuse(protocol.ErrBadToken, "the token of %v expired at %s, and this node's clock says %s: ask for another container, or set the clocks right",
			grant.ID, grant.Expires.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return nil
}

// Stop begins to end a container for its master. One that has not started never may.
func (n *Core) Stop(now time.Time, container id.Container) error {
	if _, err := n.Status(container); err == nil {
		if c := n.find(container); c != nil {
			n.kill(c, exit.KilledByMaster)
		}
		return nil
	}
	if a := n.apps[container.App()]; a != nil && len(a.containers) >= n.config.MaxRemembered {
		return protocol.Refuse(protocol.ErrInvalid, "%v is unknown on node %v, which already keeps %d containers of its application", container, n.config.Node, n.config.MaxRemembered)
	}
	n.bar(now, container)
	return nil
}

// Signal passes a signal to a container. One that is not running ignores it.
func (n *Core) Signal(signal protocol.ContainerSignal) error {
	if err := signal.Signal.Check(); err != nil {
		return err
	}
	if c := n.find(signal.ID); c.launched() {
		n.emit(Signal(signal))
	}
	_, err := n.Status(signal.ID)
	return err
}

// Resize gives a live container the size in a newer token. The manager's own
// word may have come first, so the current version is accepted too.
func (n *Core) Resize(now time.Time, grant protocol.Grant) error {
	if err := cmp.Or(n.checkJoined(), n.checkGrant(now, grant)); err != nil {
		return err
	}
	c := n.find(grant.ID)
	switch {
	case c == nil || c.state == ended:
		return protocol.Refuse(protocol.ErrUnknownContainer, "%v is not running on node %v", grant.ID, n.config.Node)
	case grant.Version < c.grant.Version:
		return protocol.Refuse(protocol.ErrBadToken, "the token is for version %d of %v, which is already at version %d", grant.Version, grant.ID, c.grant.Version)
	}
	n.resize(c, grant)
	return nil
}

func (n *Core) resize(c *container, to protocol.Grant) {
	if c.state != ended && to.Version > c.grant.Version {
		c.grant.Size, c.grant.Version = to.Size, to.Version
		n.announce(c)
		n.emit(Resize{Grant: c.grant})
	}
}

// Status says how a container stands. It answers for as long as the container's
// token is refused as used.
func (n *Core) Status(container id.Container) (protocol.ContainerStatus, error) {
	if a := n.apps[container.App()]; a != nil {
		if c := a.containers[container]; c != nil {
			return c.status(), nil
		}
		if s, ok := a.spent[container]; ok {
			return protocol.ContainerStatus{ID: container, Ended: true, Exit: s.exit}, nil
		}
	}
	return protocol.ContainerStatus{}, protocol.Refuse(protocol.ErrUnknownContainer, "%v is not handled by this NodeManager", container)
}

// Localized answers a [Localize].
func (n *Core) Localized(container id.Container, err error) {
	if err != nil {
		failure := Failure{Status: exit.Invalid}
		errors.As(err, &failure)
		n.fire(n.find(container), unfetched, Exit{Status: failure.Status, Diagnostics: err.Error()})
		return
	}
	n.fire(n.find(container), fetched, Exit{})
}

// Consumed sets what a launched container has used so far. That prompts no
// heartbeat, but rides on one that has room.
func (n *Core) Consumed(container id.Container, used protocol.Consumption) {
	if c := n.find(container); c.launched() && c.used != used {
		if c.used = used; !c.stale {
			c.stale, n.stale = true, append(n.stale, c)
		}
	}
}

// Lingers says why a launched container does not end although it was killed.
func (n *Core) Lingers(container id.Container, why string) {
	if c := n.find(container); c.launched() {
		c.exit.Diagnostics = protocol.Clip(why, maxDiagnosticsBytes)
		n.announce(c)
	}
}

// Exited answers a [Launch] or a [Core.Adopt], once every process is gone.
func (n *Core) Exited(container id.Container, how Exit) { n.fire(n.find(container), exited, how) }

// Cleaned answers a [Clean].
func (n *Core) Cleaned(container id.Container) { n.fire(n.find(container), cleaned, Exit{}) }

// Adopt takes back a container that an earlier daemon accepted. It counts as
// running until [Core.Exited]. verdict is that of its [Kill], or 0 if there was
// none. Adopt comes before the first [Core.Next].
func (n *Core) Adopt(grant protocol.Grant, verdict exit.Status) {
	if c := n.admit(grant, running); verdict != 0 {
		n.kill(c, verdict)
	}
}

// AdoptApp takes back the folder of an application, which may have no containers
// left. It comes before the first [Core.Next].
func (n *Core) AdoptApp(application id.App, user string) {
	a := n.app(application)
	a.user, a.hasFolder = user, true
}

// AdoptSpent takes back a [Forget] or a [Bar] of an earlier daemon. It comes after
// every [Core.Adopt], and before the first [Core.Next].
func (n *Core) AdoptSpent(s Spent) {
	if n.find(s.ID) == nil {
		n.remember(n.app(s.ID.App()), s)
	}
}

// Leave stops every container. The node then reports them and unregisters.
func (n *Core) Leave() { n.leave(exit.Aborted) }

func (n *Core) leave(verdict exit.Status) {
	n.leaving = true
	for _, a := range n.sortedApps() {
		n.vacate(a, verdict)
	}
}

// Live returns how many containers have not ended.
func (n *Core) Live() int { return n.live }

// Done reports whether the node has left, or was shut down by the manager, and
// has no container left. In the second case err holds the manager's reason.
func (n *Core) Done() (done bool, err error) { return n.phase == gone && n.live == 0, n.dismissal }

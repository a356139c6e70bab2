package master

import (
	"errors"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Event is news for the framework above the core.
//
// A container appears with Granted or Inherited. Unless it is released, exactly
// one Ended follows, however often the manager tells of the end.
type Event struct {
	Kind      EventKind
	Want      WantID               // for Granted and Rejected
	Container protocol.Placement   // for all but Rejected; Missed has only the id
	Exit      exit.Status          // for Ended and Missed
	Used      protocol.Consumption // for Ended
	Reason    string               // for Ended, Missed, Rejected and NotResized
}

// EventKind says what an Event is about.
type EventKind uint8

// The kinds of event.
const (
	Granted    EventKind = iota
	Inherited            // it was started by an earlier attempt
	Ended                // it is gone, or could not be started
	Missed               // it was an earlier attempt's, and ended before it could be inherited
	Doomed               // it will be preempted unless room is given back
	Resized              // Container has the new size
	NotResized           // the manager refused
	Rejected             // no container could ever match the want, which is withdrawn
	// Doubted is for the driver, which should ask the container's node about it
	// and call [Core.Audited] or [Core.Missing]. A restarted manager knows only what
	// the nodes report, so nobody would tell of a container that its node has lost too.
	Doubted
)

type container struct {
	protocol.Placement
	started bool
	resize  *protocol.Resize // asked for and not yet answered
}

// Holds returns a container that has neither ended nor been released.
func (c *Core) Holds(container id.Container) (protocol.Placement, bool) {
	if held := c.held[container]; held != nil {
		return held.Placement, true
	}
	return protocol.Placement{}, false
}

// Start notes that a container is about to be started. It reports false if the
// container is not held or was started before, and must not be.
func (c *Core) Start(container id.Container) bool {
	held := c.held[container]
	if held == nil || held.started {
		return false
	}
	held.started = true
	return true
}

// StartFailed gives back a container that its node did not start. The end is
// blameless, so that the framework asks again without counting a failure,
// unless the node found fault with the launch itself.
func (c *Core) StartFailed(container id.Container, cause error) []Event {
	held := c.held[container]
	if held == nil {
		return nil
	}
	status := exit.Aborted
	if _, refused := errors.AsType[protocol.Cause](cause); refused {
		held.started = false
		if !errors.Is(cause, protocol.ErrStaleGrant) && !errors.Is(cause, protocol.ErrBadToken) && !errors.Is(cause, protocol.ErrNotReady) {
			status = exit.Invalid
		}
	}
	c.Release(container)
	return []Event{{Kind: Ended, Container: held.Placement, Exit: status, Reason: cause.Error()}}
}

// Abandon stops a container without its node's help, by releasing it, and
// counts it as ended at once.
func (c *Core) Abandon(container id.Container) []Event {
	return c.writeOff(container, exit.KilledByMaster, "stopped by its master")
}

// Missing ends a started container of which its node knows nothing.
func (c *Core) Missing(container id.Container) []Event {
	return c.writeOff(container, exit.Aborted, "its node restarted, and has no record of it")
}

// Audited takes a node's word on doubted containers. An end that it knows of may
// be one that it will never report, if it restarted before it could.
func (c *Core) Audited(statuses ...protocol.ContainerStatus) []Event {
	return c.ended(slices.DeleteFunc(statuses, func(s protocol.ContainerStatus) bool { return !s.Ended }))
}

func (c *Core) doubt() (events []Event) {
	for _, container := range slices.SortedFunc(maps.Keys(c.held), id.Container.Compare) {
		if held := c.held[container]; held.started {
			events = append(events, Event{Kind: Doubted, Container: held.Placement})
		}
	}
	return events
}

func (c *Core) writeOff(container id.Container, status exit.Status, reason string) []Event {
	held := c.held[container]
	if held == nil {
		return nil
	}
	c.Release(container)
	return []Event{{Kind: Ended, Container: held.Placement, Exit: status, Reason: reason}}
}

// Release gives a container back, which kills it if it runs. No event follows.
func (c *Core) Release(container id.Container) {
	held := c.held[container]
	if held == nil {
		return
	}
	if held.started {
		c.dying[container] = held.Node
	}
	c.forget(container)
	c.releases = append(c.releases, container)
}

// Resize asks for a held container to have another size, in place of any that
// was asked for before. It reports whether the container is held.
func (c *Core) Resize(container id.Container, size resource.Vector) bool {
	held := c.held[container]
	if held != nil {
		held.resize = &protocol.Resize{ID: container, Version: held.Version, Size: size, Grow: !size.Fits(held.Size)}
		c.resizes[container] = *held.resize
	}
	return held != nil
}

func (c *Core) forget(container id.Container) {
	delete(c.held, container)
	delete(c.resizes, container)
}

func (c *Core) inherit(placements []protocol.Placement) (events []Event) {
	for _, p := range placements {
		if _, released := c.dying[p.ID]; !released && c.held[p.ID] == nil {
			c.held[p.ID], c.earlier[p.ID] = &container{Placement: p, started: true}, true
			events = append(events, Event{Kind: Inherited, Container: p})
		}
	}
	return events
}

// accept gives each grant to a want, and releases those that nobody wants. The
// nearest matches are made first, lest a far grant use up a want that a near
// one in the same answer would have served.
func (c *Core) accept(grants []protocol.Placement) (events []Event) {
	for _, level := range []nearness{onHost, onRack, anywhere} {
		var unmatched []protocol.Placement
		for _, p := range grants {
			if want, ok := c.demand.match(p.Grant, level); ok {
				c.held[p.ID] = &container{Placement: p}
				events = append(events, Event{Kind: Granted, Want: want, Container: p})
			} else {
				unmatched = append(unmatched, p)
			}
		}
		grants = unmatched
	}
	for _, surplus := range grants {
		c.releases = append(c.releases, surplus.ID)
	}
	return events
}

func (c *Core) resized(done []protocol.Resized, refused []protocol.RefusedResize) (events []Event) {
	for _, r := range done {
		if held := c.held[r.ID]; held != nil {
			held.Size, held.Version = r.Size, r.Version
			c.settleResize(held)
			events = append(events, Event{Kind: Resized, Container: held.Placement})
		}
	}
	for _, r := range refused {
		held := c.held[r.ID]
		switch {
		case held == nil || held.resize == nil:
		case r.CurrentVersion > r.Version:
			// It crossed with an earlier resize, so it only needs saying again.
			held.Version = r.CurrentVersion
			c.Resize(r.ID, held.resize.Size)
		default:
			c.settleResize(held)
			events = append(events, Event{Kind: NotResized, Container: held.Placement, Reason: r.Reason})
		}
	}
	return events
}

// settleResize closes the resize that was just answered. One that was wished
// for in the meantime is restated against the container as it is now.
func (c *Core) settleResize(held *container) {
	held.resize = nil
	if later, ok := c.resizes[held.ID]; ok {
		c.Resize(held.ID, later.Size)
	}
}

func (c *Core) ended(statuses []protocol.ContainerStatus) (events []Event) {
	for _, s := range statuses {
		delete(c.dying, s.ID)
		if held := c.held[s.ID]; held != nil {
			c.forget(s.ID)
			events = append(events, Event{Kind: Ended, Container: held.Placement, Exit: s.Exit, Used: s.Used, Reason: s.Diagnostics})
		} else if s.ID.Attempt != c.attempt && !c.earlier[s.ID] {
			c.earlier[s.ID] = true
			events = append(events, Event{Kind: Missed, Container: protocol.Placement{Grant: protocol.Grant{ID: s.ID}}, Exit: s.Exit, Reason: s.Diagnostics})
		}
	}
	return events
}

// lost ends what is still held on nodes that the manager has given up on. The
// manager tells of such containers itself, unless it has restarted since they
// were granted and the node never came back to report them.
func (c *Core) lost(nodes []protocol.NodeReport) (events []Event) {
	for _, node := range nodes {
		if !node.State.Gone() {
			continue
		}
		reason := "node " + node.ID.String() + " is " + node.State.String()
		for _, container := range slices.SortedFunc(maps.Keys(c.held), id.Container.Compare) {
			if held := c.held[container]; held.Node == node.ID {
				c.Release(container)
				events = append(events, Event{Kind: Ended, Container: held.Placement, Exit: exit.Aborted, Reason: reason})
			}
		}
		maps.DeleteFunc(c.dying, func(_ id.Container, on id.Node) bool { return on == node.ID })
	}
	return events
}

// warn tells of each container once for as long as it stays on the list.
func (c *Core) warn(doomed []id.Container) (events []Event) {
	warned := c.warned
	c.warned = make(map[id.Container]bool, len(doomed))
	for _, container := range doomed {
		if held := c.held[container]; held != nil && !warned[container] && !c.warned[container] {
			events = append(events, Event{Kind: Doomed, Container: held.Placement})
		}
		c.warned[container] = true
	}
	return events
}

package core

import (
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	sweepInterval = time.Minute
	// clockSkew is how far the manager's clock may be ahead of this node's.
	clockSkew = time.Minute
)

// app is what a node holds for one application.
type app struct {
	id         id.App
	user       string
	hasFolder  bool
	containers map[id.Container]*container
	live       int

	// spent holds the containers that were forgotten but whose grants have not expired.
	spent map[id.Container]spentGrant
	// A grant that expires by floor counts as expired. Raising it is how spent
	// stays bounded without letting a token start twice.
	floor time.Time
	// lastGrant is set when the application ends: none of its grants lasts longer.
	lastGrant time.Time
}

type spentGrant struct {
	expiresMillis int64
	exit          exit.Status
	phantom       bool
}

func (a *app) ended() bool { return !a.lastGrant.IsZero() }

func (a *app) sorted() []*container {
	return slices.SortedFunc(maps.Values(a.containers), func(c, d *container) int { return c.grant.ID.Compare(d.grant.ID) })
}

func (n *Core) sortedApps() []*app {
	return slices.SortedFunc(maps.Values(n.apps), func(a, b *app) int { return a.id.Compare(b.id) })
}

func (n *Core) app(application id.App) *app {
	a := n.apps[application]
	if a == nil {
		a = &app{id: application, containers: map[id.Container]*container{}}
		n.apps[application] = a
	}
	return a
}

// checkUnused says why a grant may not start, going by what the node remembers.
func (n *Core) checkUnused(grant protocol.Grant) error {
	a := n.apps[grant.ID.App()]
	if a == nil {
		return nil
	}
	c, held := a.containers[grant.ID]
	s, spent := a.spent[grant.ID]
	switch {
	case held && c.phantom || spent && s.phantom:
		return protocol.Refuse(protocol.ErrBadToken, "%v was stopped before it started", grant.ID)
	case held || spent:
		return protocol.Refuse(protocol.ErrBadToken, "%v was already started on node %v: ask for its status", grant.ID, n.config.Node)
	case a.ended():
		return protocol.Refuse(protocol.ErrBadToken, "%v cannot start: %v has ended", grant.ID, a.id)
	case !a.floor.IsZero() && !grant.Expires.After(a.floor):
		return protocol.Refuse(protocol.ErrBadToken, "the token of %v has expired on node %v: ask for another container", grant.ID, n.config.Node)
	}
	return nil
}

// latestExpiry returns when every grant made until now will have expired.
func (n *Core) latestExpiry(now time.Time) time.Time {
	return now.Add(n.config.GrantLifetime).Add(clockSkew)
}

// bar reports a container that the node does not hold as ended, and keeps it from starting.
func (n *Core) bar(now time.Time, barred id.Container) {
	a := n.app(barred.App())
	c := &container{
		node: n, app: a, state: ended, phantom: true,
		grant: protocol.Grant{ID: barred, Expires: n.latestExpiry(now)},
		exit:  Exit{Status: exit.Aborted, Diagnostics: "Container stopped before it started."},
	}
	if s, ok := a.spent[barred]; ok && !s.phantom {
		c.exit = Exit{Status: s.exit}
	}
	delete(a.spent, barred)
	a.containers[barred] = c
	n.emit(Bar(c.spent()))
	n.announce(c)
}

// drop takes an ended container off the books.
func (n *Core) drop(c *container) {
	a := c.app
	delete(a.containers, c.grant.ID)
	if !c.phantom {
		n.emit(Forget(c.spent()))
	}
	if !a.ended() {
		n.remember(a, c.spent())
	}
}

func (c *container) spent() Spent {
	return Spent{ID: c.grant.ID, Expires: c.grant.Expires, Exit: c.exit.Status, Barred: c.phantom}
}

func (n *Core) remember(a *app, s Spent) {
	if a.spent == nil {
		a.spent = map[id.Container]spentGrant{}
	}
	a.spent[s.ID] = spentGrant{expiresMillis: s.Expires.UnixMilli(), exit: s.Exit, phantom: s.Barred}
	if len(a.spent) > n.config.MaxRemembered {
		expiries := make([]int64, 0, len(a.spent))
		for _, s := range a.spent {
			expiries = append(expiries, s.expiresMillis)
		}
		slices.Sort(expiries)
		a.raiseFloor(time.UnixMilli(expiries[len(expiries)/2] + 1))
	}
}

func (a *app) raiseFloor(to time.Time) {
	if to.After(a.floor) {
		a.floor = to
	}
	maps.DeleteFunc(a.spent, func(_ id.Container, s spentGrant) bool { return s.expiresMillis < to.UnixMilli() })
}

func (n *Core) endApp(now time.Time, application id.App) {
	a := n.app(application)
	a.lastGrant, a.spent = n.latestExpiry(now), nil
	n.vacate(a, exit.KilledAfterApp)
	for _, c := range a.sorted() {
		if c.told && !c.news {
			n.drop(c)
		}
	}
}

// vacate kills an application's containers. Its folder goes after the last.
func (n *Core) vacate(a *app, verdict exit.Status) {
	for _, c := range a.sorted() {
		n.kill(c, verdict)
	}
	n.removeIfVacant(a)
}

func (n *Core) removeIfVacant(a *app) {
	if a.hasFolder && a.live == 0 && (a.ended() || n.leaving) {
		a.hasFolder = false
		n.emit(RemoveApp{App: a.id, User: a.user})
	}
}

// sweep forgets, once in a while, what only concerned grants that have expired.
func (n *Core) sweep(now time.Time) {
	if now.Before(n.nextSweep) {
		return
	}
	n.nextSweep = now.Add(sweepInterval)
	for _, a := range n.apps {
		maps.DeleteFunc(a.containers, func(_ id.Container, c *container) bool {
			return c.phantom && c.told && !c.news && now.After(c.grant.Expires)
		})
		a.raiseFloor(now)
		if !a.hasFolder && len(a.containers) == 0 && len(a.spent) == 0 && now.After(a.lastGrant) {
			delete(n.apps, a.id)
		}
	}
}

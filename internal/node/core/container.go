package core

import (
	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const maxDiagnosticsBytes = 8 << 10

type state uint8

const (
	localizing state = iota
	abandoning       // killed while its files were being fetched
	running
	killing
	cleaning // its processes are gone
	ended    // and so is its working folder
)

type event uint8

const (
	fetched event = iota
	unfetched
	killed
	exited
	cleaned
)

type table = lifecycle.Table[state, event, *container, Exit]

func newTable() table {
	in := lifecycle.In[state]
	return lifecycle.New([]lifecycle.Rule[state, event, *container, Exit]{
		{From: in(localizing), On: fetched, To: running, Do: (*container).launch},
		{From: in(localizing), On: unfetched, To: cleaning, Do: (*container).clean},
		{From: in(localizing), On: killed, To: abandoning, Do: (*container).condemn},
		{From: in(abandoning), On: fetched, To: cleaning, Do: (*container).cleanKilled},
		{From: in(abandoning), On: unfetched, To: cleaning, Do: (*container).cleanKilled},
		{From: in(running), On: killed, To: killing, Do: (*container).condemn},
		{From: in(running, killing), On: exited, To: cleaning, Do: (*container).clean},
		{From: in(cleaning), On: cleaned, To: ended, Do: (*container).end},
	})
}

type container struct {
	node    *Core
	app     *app
	grant   protocol.Grant
	state   state
	verdict exit.Status // of the first kill; 0 before one
	exit    Exit        // before its end, only the diagnostics of one that lingers
	used    protocol.Consumption

	phantom bool // it never started here, and exists only to be reported
	news    bool // it waits in the tracker's queue
	stale   bool // it waits in the queue of those whose use has changed
	told    bool // the manager has heard of its end
}

var verdicts = map[exit.Status]string{
	exit.KilledByMaster:  "Container killed by the ApplicationMaster.",
	exit.KilledByManager: "Container killed by the ResourceManager.",
	exit.KilledAfterApp:  "Container killed because its application ended.",
	exit.Aborted:         "Container killed because its node shut down.",
}

func (c *container) launch(Exit) { c.node.emit(Launch{ID: c.grant.ID}) }

func (c *container) condemn(why Exit) {
	c.verdict = why.Status
	c.node.emit(Kill{ID: c.grant.ID, Verdict: c.verdict})
}

func (c *container) cleanKilled(Exit) { c.clean(Exit{Killed: true}) }

func (c *container) clean(how Exit) {
	if how.Killed && c.verdict != 0 {
		how.Status, how.Diagnostics = c.verdict, verdicts[c.verdict]
	}
	how.Diagnostics = protocol.Clip(how.Diagnostics, maxDiagnosticsBytes)
	c.exit = how
	c.node.emit(Clean{ID: c.grant.ID})
}

func (c *container) end(Exit) {
	c.node.live--
	c.app.live--
	c.node.announce(c)
	c.node.removeIfVacant(c.app)
	if c.node.phase == gone {
		c.node.drop(c)
	}
}

func (c *container) launched() bool { return c != nil && (c.state == running || c.state == killing) }

func (c *container) status() protocol.ContainerStatus {
	s := protocol.ContainerStatus{ID: c.grant.ID, Size: c.grant.Size, Exit: exit.Invalid, Used: c.used}
	if c.launched() {
		s.Diagnostics = c.exit.Diagnostics
	}
	if c.state == ended {
		s.Ended, s.Exit, s.Diagnostics = true, c.exit.Status, c.exit.Diagnostics
	}
	return s
}

func (c *container) held() protocol.HeldContainer {
	g := c.grant
	return protocol.HeldContainer{
		ContainerStatus: c.status(),
		Priority:        g.Priority, RequestID: g.RequestID, Label: g.Label, Version: g.Version, Created: g.Created,
	}
}

// admit puts a live container on the books.
func (n *Core) admit(grant protocol.Grant, s state) *container {
	a := n.app(grant.ID.App())
	a.user, a.hasFolder = grant.User, true
	c := &container{node: n, app: a, grant: grant, state: s}
	a.containers[grant.ID] = c
	a.live++
	n.live++
	return c
}

func (n *Core) find(container id.Container) *container {
	if a := n.apps[container.App()]; a != nil {
		return a.containers[container]
	}
	return nil
}

func (n *Core) fire(c *container, e event, detail Exit) bool {
	return c != nil && n.lifecycle.Fire(c, &c.state, e, detail)
}

func (n *Core) kill(c *container, verdict exit.Status) bool {
	return n.fire(c, killed, Exit{Status: verdict})
}

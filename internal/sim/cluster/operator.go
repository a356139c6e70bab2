package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// operator takes machines out of service and brings them back, and holds the
// manager to what it has said of them. It works on the manager's own machine, so
// its calls keep their order.
type operator struct {
	*world
	process  *process
	busy     map[id.Node]bool          // it has yet to come back
	drained  map[id.Node]bool          // a drain is acknowledged, and no resume has been sent
	excluded map[string]*time.Duration // the exclude file
	barred   map[id.Node]bool          // ever, so it may have been written off with its processes

	shown map[id.Node]protocol.NodeState
	since map[id.Node]time.Time
}

func newOperator(w *world) *operator {
	return &operator{
		world: w, process: &process{host: &host{}}, busy: map[id.Node]bool{}, drained: map[id.Node]bool{}, barred: map[id.Node]bool{},
		excluded: map[string]*time.Duration{}, shown: map[id.Node]protocol.NodeState{}, since: map[id.Node]time.Time{},
	}
}

var admin = scheduler.User{Name: "operator"}

// order repeats a change until it is stored, or refused.
func (o *operator) order(change func(*core.Core) error, done func(refusal error)) {
	var answered bool
	answer := func(refusal error) {
		if !answered {
			answered = true
			done(refusal)
		}
	}
	o.persist(o.process, func() bool { return !answered }, func() {
		m := o.manager
		if m.process.dead {
			return
		}
		var refusal error
		if m.step(func() { refusal = change(m.core) }); refusal != nil {
			answer(refusal)
			return
		}
		m.waiting = append(m.waiting, func(err error) {
			if err == nil {
				answer(nil)
			}
		})
	})
}

// take drains or excludes a machine for a while.
func (o *operator) take(m *machine) {
	if o.busy[m.id] {
		return
	}
	o.busy[m.id] = true
	timeout := o.outage()
	if o.chance(0.2) {
		timeout = -1
	}
	if o.chance(0.6) {
		o.drain(m, timeout)
	} else {
		o.exclude(m, timeout, o.chance(0.7))
	}
}

func (o *operator) drain(m *machine, timeout time.Duration) {
	o.say("%v is drained, with %v", m.id, timeout)
	o.order(func(c *core.Core) error { return c.DrainNodes(admin, m.id, timeout) }, func(refusal error) {
		o.drained[m.id] = refusal == nil // it may never have registered
		o.After(o.upTo(storm/2), func() {
			o.say("%v is resumed", m.id)
			o.drained[m.id] = false
			o.order(func(c *core.Core) error { return c.ResumeNodes(admin, m.id) }, func(error) { o.busy[m.id] = false })
		})
	})
}

func (o *operator) exclude(m *machine, timeout time.Duration, graceful bool) {
	o.say("%v is excluded, with %v; gracefully: %v", m.id, timeout, graceful)
	refresh := func(done func()) {
		o.order(func(c *core.Core) error {
			c.RefreshNodes(core.Refresh{Hosts: core.Hosts{Exclude: maps.Clone(o.excluded)}, Graceful: graceful})
			return nil
		}, func(error) { done() })
	}
	o.excluded[m.id.Host], o.barred[m.id] = &timeout, true
	refresh(func() {
		o.After(o.upTo(storm/2), func() {
			o.say("%v is excluded no more", m.id)
			delete(o.excluded, m.id.Host)
			refresh(func() { o.busy[m.id] = false })
		})
	})
	// A daemon that was sent away exits, and is started again.
	o.persist(o.process, func() bool { return true }, func() {
		if done, _ := m.daemon.core.Done(); done && !m.daemon.process.dead {
			o.tally.Dismissals++
			m.crashDaemon(o.outage())
		}
	})
}

// sicken has a machine's daemon find it unhealthy for a while.
func (m *machine) sicken(outage time.Duration) {
	d := m.daemon
	m.say("%v is sick for %v", m.id, outage)
	d.step(func() { d.core.Checked(protocol.Health{Sick: true, Report: "a disk is full"}) })
	m.After(outage, func() { d.step(func() { d.core.Checked(protocol.Health{}) }) })
}

// watch looks at the nodes as the manager shows them after a step.
func (o *operator) watch(c *core.Core) {
	for _, n := range c.Nodes() {
		was := o.shown[n.ID]
		if o.drained[n.ID] && n.State != protocol.NodeDecommissioning && !n.State.Gone() {
			o.violated("the drain of %v was acknowledged, but it is %v", n.ID, n.State)
		}
		if was == n.State {
			continue
		}
		o.shown[n.ID], o.since[n.ID] = n.State, o.Now()
		switch {
		case n.State == protocol.NodeUnhealthy:
			o.tally.Sicknesses++
		case was == protocol.NodeDecommissioning && n.State == protocol.NodeDecommissioned && !o.barred[n.ID]:
			o.tally.Drains++
			if slices.ContainsFunc(o.machineOf(n.ID).inOrder(), (*container).alive) {
				o.violated("%v is said to have drained, but a container runs on it", n.ID)
			}
		}
	}
}

// seeGrant checks a grant after the step in which it leaves the manager.
func (m *manager) seeGrant(g protocol.Grant) {
	o := m.operator
	if state := o.shown[g.Node]; !m.isDeposed() && state != protocol.NodeRunning && g.Created.After(o.since[g.Node]) {
		o.violated("%v was granted on %v while that was %v", g.ID, g.Node, state)
	}
}

package cluster

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/sim"
)

// daemon drives a node's core as one run of the NodeManager does.
type daemon struct {
	*machine
	process *process
	core    *core.Core
	alarm   sim.Alarm
}

// boot starts a daemon, which adopts what it finds.
func (m *machine) boot() {
	if m.gone {
		return
	}
	m.say("the daemon of %v starts", m.id)
	d := &daemon{machine: m, process: &process{host: &m.host}}
	d.core = core.New(core.Config{Node: m.id, Capacity: m.capacity, CallTimeout: retryInterval})
	m.daemon = d
	for _, app := range slices.SortedFunc(maps.Keys(m.apps), id.App.Compare) {
		d.core.AdoptApp(app, m.apps[app])
	}
	for _, c := range m.inOrder() {
		d.core.Adopt(c.grant, c.verdict)
		if c.process == nil {
			c.ended = &ending{status: exit.Aborted}
		}
		d.notice(c)
	}
	for _, spent := range m.spent {
		d.core.AdoptSpent(spent)
	}
	d.step(func() {})
}

// notice tells the core of a container's end, if it has one.
func (d *daemon) notice(c *container) {
	if c.ended != nil {
		d.soon(func() { d.core.Exited(c.grant.ID, core.Exit{Status: c.ended.status, Killed: c.ended.killed}) })
	}
}

func (d *daemon) soon(input func()) {
	d.later(d.process, 30*time.Millisecond, func() { d.step(input) })
}

func (d *daemon) step(input func()) {
	if d.process.dead {
		return
	}
	input()
	for _, effect := range d.core.Effects() {
		d.carryOut(effect)
	}
	if err := d.core.Check(); err != nil {
		d.violated("the books of %v: %v", d.id, err)
	}
	if next, ok := d.core.Next(d.Now()); ok {
		d.callManager(next)
	}
	if at, ok := d.core.Wake(); ok {
		d.alarm.Set(d.Clock, at, func() { d.step(func() {}) })
	}
}

func (d *daemon) carryOut(effect core.Effect) {
	switch e := effect.(type) {
	case core.Localize:
		d.containers[e.Grant.ID], d.apps[e.Grant.ID.App()] = &container{grant: e.Grant}, e.Grant.User
		var err error
		if d.stormy() && d.chance(0.02) {
			err = errors.New("a file is missing")
		}
		d.soon(func() { d.core.Localized(e.Grant.ID, err) })
	case core.Launch:
		d.launch(d.containers[e.ID])
	case core.Kill:
		c := d.containers[e.ID]
		if c.verdict = e.Verdict; c.alive() {
			d.later(c.process, 300*time.Millisecond, func() { d.end(c, ending{status: 143, killed: true}) })
		}
	case core.Clean:
		d.soon(func() { d.core.Cleaned(e.ID) })
	case core.Forget:
		delete(d.containers, e.ID)
		d.spent = append(d.spent, core.Spent(e))
	case core.Bar:
		d.spent = append(d.spent, core.Spent(e))
	case core.RemoveApp:
		delete(d.apps, e.App)
	}
}

// doorbell stands for the answer to the node's waiting call.
func (m *machine) doorbell(from *process) {
	d := m.daemon
	m.network.send(from, d.process, func() { d.step(d.core.Ring) })
}

package cluster

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// machine is what is really on a node, whatever its daemon believes: the
// processes, and the records that outlive the daemon.
type machine struct {
	*world
	id       id.Node
	rack     string
	capacity resource.Vector
	host     host
	grants   []protocol.Grant // all that it has ever started
	gone     bool             // it crashed, and will not return

	daemon     *daemon
	containers map[id.Container]*container
	apps       map[id.App]string // those with a folder here, and their users
	spent      []core.Spent
	masters    []*master
}

// container is a node's record of a container, and its process.
type container struct {
	grant   protocol.Grant
	verdict exit.Status
	process *process // nil until it is launched
	ended   *ending
}

type ending struct {
	status exit.Status
	killed bool
}

func (c *container) alive() bool { return c.process != nil && !c.process.dead }

func newMachine(w *world, n int) *machine {
	m := &machine{
		world: w, id: id.Node{Host: fmt.Sprint("node", n), Port: 1}, rack: fmt.Sprint("/rack", n%2), capacity: resource.Of(4096, 16),
		containers: map[id.Container]*container{}, apps: map[id.App]string{},
	}
	m.boot()
	return m
}

func (w *world) machineOf(node id.Node) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.id == node })]
}

func (m *machine) inOrder() []*container {
	return slices.SortedFunc(maps.Values(m.containers), func(a, b *container) int { return a.grant.ID.Compare(b.grant.ID) })
}

// launch starts a container's process. This is where the two invariants that
// matter most are held against the truth.
func (m *machine) launch(c *container) {
	m.say("%v starts %v", m.id, c.grant.ID)
	if m.started[c.grant.ID] {
		m.violated("%v was started twice", c.grant.ID)
	}
	m.started[c.grant.ID], c.process = true, &process{host: &m.host}
	m.tally.Containers++
	m.grants = append(m.grants, c.grant)
	var used resource.Vector
	for _, other := range m.containers {
		if other.alive() {
			used = used.Add(other.grant.Size)
		}
	}
	if !used.Fits(m.capacity) {
		m.violated("%v runs %v, but has only %v", m.id, used, m.capacity)
	}

	owner := m.clientOf(c.grant.ID.App())
	if c.grant.Master {
		m.masters = append(m.masters, newMaster(m, c, owner))
		return
	}
	m.later(c.process, owner.taskTime, func() {
		if m.stormy() && m.chance(0.05) {
			m.end(c, ending{status: 1})
			return
		}
		owner.successes++
		m.end(c, ending{status: exit.Success})
	})
}

func (m *machine) end(c *container, how ending) {
	if c.ended != nil {
		return
	}
	m.say("%v ends %v: %+v", m.id, c.grant.ID, how)
	if c.ended = &how; c.process != nil {
		c.process.dead = true
	}
	m.masters = slices.DeleteFunc(m.masters, func(am *master) bool { return am.process.dead })
	m.daemon.notice(c)
}

func (m *machine) crashMaster() {
	if len(m.masters) > 0 {
		m.end(m.masters[m.random.IntN(len(m.masters))].container, ending{status: 137})
	}
}

// replay presents a token that was used before, as a faulty master might.
func (m *machine) replay() {
	if len(m.grants) > 0 {
		grant := m.grants[m.random.IntN(len(m.grants))]
		m.startFrom(&process{host: &m.host}, grant, protocol.Launch{Command: []string{"again"}}, m.stormy, func(error) {})
	}
}

// crashDaemon leaves the containers running.
func (m *machine) crashDaemon(outage time.Duration) {
	if !m.daemon.process.dead {
		m.say("the daemon of %v crashes", m.id)
		m.tally.DaemonCrashes++
		m.daemon.process.dead = true
		m.After(outage, m.boot)
		m.After(outage+m.upTo(time.Second), m.replay)
	}
}

// crash ends every process. The disk survives.
func (m *machine) crash(outage time.Duration, forGood bool) {
	m.say("%v crashes; for good: %v", m.id, forGood)
	m.tally.MachineCrashes++
	m.gone = m.gone || forGood
	m.crashDaemon(outage)
	for _, c := range m.inOrder() {
		m.end(c, ending{status: exit.Aborted})
	}
}

func (m *machine) settled() error {
	switch {
	case m.gone:
		return nil
	case m.daemon.process.dead:
		return fmt.Errorf("the daemon of %v is down", m.id)
	case len(m.containers) > 0:
		return fmt.Errorf("%v still has a record of %v", m.id, m.inOrder()[0].grant.ID)
	case len(m.apps) > 0:
		return fmt.Errorf("%v still has the folders of %v", m.id, m.apps)
	}
	return nil
}

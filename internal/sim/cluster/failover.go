package cluster

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	managercore "github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/sim"
)

// failOver starts a successor on the same store, and lets the deposed manager go
// on talking for a while, though it can store nothing. A real one falls silent
// first, but only if its clock runs true.
func (w *world) failOver(overlap time.Duration) {
	old := w.manager
	if old.process.dead {
		return
	}
	w.say("the manager is deposed, and talks on for %v", overlap)
	w.tally.Failovers++
	w.manager, w.deposed = &manager{world: w, queues: old.queues, disk: old.disk}, old
	w.manager.boot()
	w.After(overlap, func() { old.process.dead, old.alarm = true, sim.Alarm{} })
}

func (m *manager) isDeposed() bool { return m != m.manager }

// anyManager returns the manager that a call happens to reach.
func (w *world) anyManager() *manager {
	if w.deposed != nil && !w.deposed.process.dead && w.chance(0.5) {
		return w.deposed
	}
	return w.manager
}

// fence stands for the node's, which is in its driver.
type fence struct {
	highest  int64    // lease; it is on the node's disk
	welcomer *manager // whose orders count
}

func (w *world) fenceOf(node id.Node) *fence {
	if w.fences[node] == nil {
		w.fences[node] = &fence{}
	}
	return w.fences[node]
}

func (d *daemon) callManager(next core.Call) {
	m, f := d.anyManager(), d.fenceOf(d.id)
	switch {
	case next.Register != nil:
		ask(m, d.process,
			func(c *managercore.Core) (protocol.Welcome, error) {
				return c.RegisterNode(*next.Register, d.rack), nil
			},
			func(w protocol.Welcome, _ error) { d.step(func() { d.welcomed(next.Serial, w, m) }) })
	case next.Heartbeat != nil:
		ask(m, d.process,
			func(c *managercore.Core) (protocol.Orders, error) { return c.Heartbeat(*next.Heartbeat), nil },
			func(o protocol.Orders, _ error) {
				if m != f.welcomer {
					o = protocol.Orders{Action: protocol.Resync}
				}
				d.step(func() { d.core.Ordered(d.Now(), next.Serial, o) })
			})
	}
}

func (d *daemon) welcomed(serial uint64, welcome protocol.Welcome, by *manager) {
	f := d.fenceOf(d.id)
	if welcome.Action == protocol.Proceed && welcome.Lease < f.highest {
		d.tally.Fenced++
		d.core.Failed(d.Now(), serial)
		return
	}
	joining := !d.core.Registered()
	if d.core.Welcomed(d.Now(), serial, welcome); joining && d.core.Registered() {
		f.highest, f.welcomer = welcome.Lease, by
	}
}

// accepted checks a grant that the node has just taken.
func (m *machine) accepted(grant protocol.Grant) {
	if highest := m.fenceOf(m.id).highest; grant.Lease < highest {
		m.violated("%v took %v under the lease %d, after it was given %d", m.id, grant.ID, grant.Lease, highest)
	}
}

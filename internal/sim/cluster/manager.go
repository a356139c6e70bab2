package cluster

import (
	"errors"
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/sim"
)

const nodeExpiry = 8 * time.Second

// manager drives the manager's core as the daemon does.
type manager struct {
	*world
	host   host
	queues scheduler.Config
	disk   disk

	// The rest is lost in a crash.
	process *process
	core    *core.Core
	alarm   sim.Alarm
	saving  bool
	unsaved []core.Save
	waiting []func(error) // callers whose saves are in unsaved
}

func newManager(w *world) *manager {
	m := &manager{world: w, queues: randomQueues(w), disk: newDisk()}
	m.boot()
	return m
}

// randomQueues returns one of the policies, with the queues a and b where it has any.
func randomQueues(w *world) scheduler.Config {
	config := scheduler.DefaultConfig(scheduler.Policy(w.random.IntN(3)))
	config.MinAllocation, config.Increment, config.AMShare = resource.Of(256, 1), resource.Of(256, 1), 0.25
	config.Preemption.Enabled, config.Preemption.WaitBeforeKill, config.Preemption.Interval = true, time.Second, 500*time.Millisecond
	switch config.Policy {
	case scheduler.FIFO:
		config.Preemption.Enabled = false
	case scheduler.Capacity:
		config.Root.Children = []scheduler.QueueConfig{
			{Name: "a", Capacity: scheduler.Percent(40), UserLimitFactor: new(-1.0)},
			{Name: "b", Capacity: scheduler.Percent(60), UserLimitFactor: new(-1.0)},
		}
	case scheduler.Fair:
		config.Root.FairShareTimeout = new(time.Second)
		config.Root.Children = []scheduler.QueueConfig{{Name: "a"}, {Name: "b", Weight: new(2.0)}}
	}
	return config
}

func (m *manager) boot() {
	sched, err := scheduler.New(m.queues)
	if err != nil {
		panic(err) // randomQueues makes only valid ones
	}
	config := core.DefaultConfig()
	config.NodeSilence, config.NodeExpiry, config.MasterExpiry, config.GrantExpiry = 3*time.Second, nodeExpiry, 30*time.Second, 15*time.Second
	config.GlobalMaxAttempts = 3
	reign, stored := m.disk.load(m.Now())
	m.say("the manager starts epoch %d under %v", reign.Epoch, m.queues.Policy)
	m.process, m.saving, m.unsaved, m.waiting = &process{host: &m.host}, false, nil, nil
	m.core = core.New(m.Now(), config, sched, reign, stored)
	m.step(func() {})
}

func (m *manager) crash(outage time.Duration) {
	if m.process.dead {
		return
	}
	m.say("the manager crashes")
	m.tally.ManagerCrashes++
	m.process.dead = true
	m.alarm = sim.Alarm{}
	m.After(outage, m.boot)
}

// step reports whether the input left anything to be saved.
func (m *manager) step(input func()) (saves bool) {
	m.core.Advance(m.Now())
	input()
	effects := m.core.Drain()
	if !m.isDeposed() {
		m.operator.watch(m.core)
	}
	for _, effect := range effects {
		switch e := effect.(type) {
		case core.Save:
			m.unsaved, saves = append(m.unsaved, e), true
		case core.StartMaster:
			m.seeGrant(e.Grant)
			m.After(0, m.launcher(e))
		case core.WakeNode:
			m.machineOf(e.Node).doorbell(m.process)
		case core.WakeMaster:
			m.wakeMaster(e.App)
		case core.Notice:
			m.say("manager: %s: %s %s", e.Event, e.Subject, e.Detail)
		}
	}
	// Most steps are heartbeats with no news, and the audit is most of a run's cost.
	if len(effects) > 0 || m.chance(0.05) {
		if err := m.core.Check(); err != nil {
			m.violated("the manager's books: %v", err)
		}
	}
	m.alarm.Set(m.Clock, m.core.NextWake(), func() { m.step(func() {}) })
	if len(m.unsaved) > 0 && !m.saving {
		m.saving = true
		m.later(m.process, 20*time.Millisecond, m.commit)
	}
	return saves
}

// commit writes what has gathered. A crash may come before the write, or between
// it and its answer.
func (m *manager) commit() {
	saves, waiting := m.unsaved, m.waiting
	m.unsaved, m.waiting = nil, nil
	var err error
	switch {
	case m.isDeposed():
		err = errors.New("another manager has the store")
	case m.Now().Before(m.disk.fullUntil):
		err = errors.New("the disk is full")
	default:
		for _, save := range saves {
			m.disk.write(save)
		}
	}
	m.later(m.process, 20*time.Millisecond, func() {
		m.saving = false
		m.step(func() {
			for _, save := range saves {
				if err == nil {
					m.core.Saved(save)
				} else {
					m.core.SaveFailed(save)
				}
			}
		})
		for _, answer := range waiting {
			answer(err)
		}
	})
}

// ask calls the manager, and is answered at once.
func ask[T any](m *manager, from *process, question func(*core.Core) (T, error), answered func(T, error)) {
	call(m.network, from, m.process, func(answer func(T, error)) {
		var (
			value T
			err   error
		)
		m.step(func() { value, err = question(m.core) })
		answer(value, err)
	}, answered)
}

// durably calls the manager, and is answered once the change is stored.
func (m *manager) durably(from *process, change func(*core.Core) error, answered func(error)) {
	call(m.network, from, m.process, func(answer func(struct{}, error)) {
		var err error
		if saves := m.step(func() { err = change(m.core) }); saves && err == nil {
			m.waiting = append(m.waiting, func(err error) { answer(struct{}{}, err) })
		} else {
			answer(struct{}{}, err)
		}
	}, func(_ struct{}, err error) { answered(err) })
}

func (m *manager) launcher(order core.StartMaster) func() {
	p, c, master := m.process, m.core, order.Grant.ID
	return func() {
		m.machineOf(order.Grant.Node).startFrom(p, order.Grant, order.Launch, func() bool { return c.Launching(master) }, func(err error) {
			m.step(func() {
				if err == nil {
					c.MasterStarted(master)
				} else {
					c.MasterNotStarted(master, err)
				}
			})
		})
	}
}

func (m *manager) wakeMaster(app id.App) {
	for _, machine := range m.machines {
		for _, am := range machine.masters {
			if am.attempt.App == app {
				m.network.send(m.process, am.process, am.heartbeat)
			}
		}
	}
}

// report finds an application among the live ones, or else in the history.
func (m *manager) report(app id.App) (protocol.AppReport, error) {
	if r, live := m.core.App(app); live {
		return r, nil
	}
	if record, retired := m.disk.history[app]; retired {
		return record.Report(), nil
	}
	return protocol.AppReport{}, core.UnknownApp(app)
}

func (m *manager) settled() error {
	if m.process.dead {
		return errors.New("the manager is down")
	}
	if apps := m.core.Apps(); len(apps) > 0 {
		return fmt.Errorf("the manager still has %v, which is %v with %d containers: %s", apps[0].ID, apps[0].State, apps[0].Usage.Containers, apps[0].Diagnostics)
	}
	var capacity resource.Vector
	for _, machine := range m.machines {
		if !machine.gone {
			capacity = capacity.Add(machine.capacity)
		}
	}
	if totals := m.core.Metrics().Totals; totals != (scheduler.Totals{Capacity: capacity}) || len(m.disk.apps) > 0 {
		return fmt.Errorf("with no application left, %d are stored, and the scheduler has %+v of %v", len(m.disk.apps), totals, capacity)
	}
	return nil
}

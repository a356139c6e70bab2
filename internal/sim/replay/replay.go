// Package replay runs a workload through the real scheduler on a virtual
// clock. It stands in for the manager, the nodes and the masters, all of which
// act at once: the only time that passes is a task's, or the scheduler's own.
package replay

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/sim"
	"github.com/bobbin-cluster/bobbin/internal/sim/workload"
)

// The scheduler may ask to be woken for ever, and tasks may be preempted for
// ever. Any of these bounds ends a replay, and leaves what is unfinished stuck.
const (
	maxQuiet     = 6 * time.Hour // without progress, while nothing runs or is due
	maxIdleSteps = 10_000_000    // without progress
	horizon      = 10 * 365 * 24 * time.Hour
)

// replay is one run.
type replay struct {
	sched *scheduler.Scheduler
	types resource.Types
	clock *sim.Clock
	start time.Time
	wake  sim.Alarm

	racks    map[string]string // by host
	capacity resource.Vector
	apps     []*app // by the number in their ids, from 1
	queues   map[string]*meter
	unsent   []*ask // those with rows that the scheduler has not heard
	waits    waits

	unfinished int
	timers     int  // those that are set
	settling   bool // a call of settle is on the clock
	// Progress is an application that arrives or ends, or a task that finishes.
	progressAt time.Duration
	idleSteps  int
}

// Run replays a workload under a configuration. The same two always give the same result.
func Run(w *workload.Workload, config scheduler.Config) (*Result, error) {
	sched, err := scheduler.New(config)
	if err != nil {
		return nil, err
	}
	start := time.Unix(1e9, 0) // any time but the zero one, which means never
	r := &replay{
		sched: sched, types: config.Types, clock: sim.NewClock(start), start: start,
		racks: map[string]string{}, queues: map[string]*meter{}, unfinished: len(w.Apps),
		waits: waits{rate: float64(maxSamples) / float64(w.Tasks+len(w.Apps))},
	}
	r.addNodes(w.Nodes)
	for i := range w.Apps {
		a := &app{replay: r, spec: &w.Apps[i], id: id.App{Cluster: start.UnixMilli(), Seq: int32(i + 1)}}
		r.apps = append(r.apps, a)
		r.after(a.spec.Submit, a.submit)
	}
	for r.unfinished > 0 && !r.hopeless() && r.clock.Step() {
		r.idleSteps++
	}
	if err := sched.Check(); err != nil {
		return nil, fmt.Errorf("the scheduler broke its own rules, which is a bug in Bobbin: %w", err)
	}
	return r.result(config.Policy), nil
}

func (r *replay) addNodes(nodes []workload.Node) {
	var partitions []scheduler.Partition
	declared := map[string]bool{"": true}
	for _, n := range nodes {
		if !declared[n.Label] {
			declared[n.Label] = true
			partitions = append(partitions, scheduler.Partition{Name: n.Label, Exclusive: !n.Shared})
		}
	}
	r.sched.SetPartitions(partitions)
	for _, n := range nodes {
		size, _ := r.vector(n.Size) // a node may have what this configuration does not count
		r.sched.SetNode(scheduler.NodeSpec{ID: id.Node{Host: n.Host, Port: 1}, Rack: n.Rack, Label: n.Label, Capacity: size})
		r.racks[n.Host], r.capacity = n.Rack, r.capacity.Add(size)
	}
}

// vector returns a size, and the name of a resource in it that the configuration lacks.
func (r *replay) vector(size workload.Size) (v resource.Vector, unknown string) {
	v = resource.Of(size.MemoryMB, size.VCores)
	for name, amount := range size.Other {
		if i, ok := r.types.Index(name); ok {
			v[i] = amount
		} else {
			unknown = min(cmp.Or(unknown, name), name)
		}
	}
	return v, unknown
}

func (r *replay) now() time.Duration { return r.clock.Now().Sub(r.start) }

func (r *replay) progress() {
	r.progressAt, r.idleSteps = r.now(), 0
	r.waits.credit += r.waits.rate
}

func (r *replay) hopeless() bool {
	now := r.now()
	return r.timers == 0 && now-r.progressAt > maxQuiet || r.idleSteps > maxIdleSteps || now > horizon
}

// timer is an event of the workload that is still to come.
type timer struct{ over bool }

// after has do run once d has passed, and the scheduler then.
func (r *replay) after(d time.Duration, do func()) *timer {
	t := &timer{}
	r.timers++
	r.clock.After(d, func() {
		if t.over {
			return
		}
		r.stop(t)
		do()
		// The scheduler decides once it has heard of all that happens at this instant.
		if !r.settling {
			r.settling = true
			r.clock.After(0, r.settle)
		}
	})
	return t
}

func (r *replay) stop(t *timer) {
	if t != nil && !t.over {
		t.over = true
		r.timers--
	}
}

// settle lets the masters and the scheduler talk until neither has more to say.
func (r *replay) settle() {
	r.settling = false
	for more := true; more && r.idleSteps <= maxIdleSteps; r.idleSteps++ {
		for _, k := range r.unsent {
			k.send()
		}
		r.unsent = r.unsent[:0]
		decisions := r.sched.Schedule(r.clock.Now())
		for _, d := range decisions {
			switch a := r.apps[d.Container.ID.App().Seq-1]; d.Kind {
			case scheduler.Grant:
				a.granted(d.Container)
			case scheduler.Preempt:
				a.preempted(d.Container.ID)
			case scheduler.Warn, scheduler.Spare, scheduler.Grow: // these masters heed no warning, and resize nothing
			}
		}
		more = len(decisions) > 0
	}
	r.waits.sample()
	r.wake.Set(r.clock, r.sched.NextWake(), r.settle)
}

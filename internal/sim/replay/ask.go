package replay

import (
	"math"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/sim/workload"
)

// group is the progress of some like tasks, which are numbered from 0.
type group struct {
	*workload.Tasks
	next   int   // the first that has never run
	again  []int // those that were interrupted
	places []string
	ask    *ask
	delay  *timer
}

func (g *group) pending() int { return g.Count - g.next + len(g.again) }

func (g *group) take() (task int) {
	if len(g.again) > 0 {
		task, g.again = g.again[0], g.again[1:]
		return task
	}
	g.next++
	return g.next - 1
}

// duration spreads tasks evenly over their range, by steps of the golden ratio.
// It depends on n alone, so a task takes as long under every configuration.
func (g *group) duration(n int) time.Duration {
	_, fraction := math.Modf(float64(float64(n) * math.Phi))
	return g.Shortest + time.Duration(fraction*float64(g.Longest-g.Shortest)).Truncate(time.Millisecond)
}

// askKey is what groups must have in common to share an ask.
type askKey struct {
	priority int32
	size     resource.Vector
	label    string
	local    bool
}

// ask is one request to the scheduler. As real masters do, it pools like tasks
// whatever their hosts, and picks the nearest for each container that it gets.
type ask struct {
	app     *app
	row     resource.Request
	places  map[string]*place // hosts, racks and resource.Anywhere
	changed []string          // the places whose counts the scheduler has wrong
	dropped bool
}

// place is the tasks that would be welcome somewhere.
type place struct {
	count   int
	groups  []*group // in order; some may have nothing pending any more
	changed bool
}

// request asks for a group's pending tasks.
func (a *app) request(g *group) {
	if a.ended() || g.pending() == 0 {
		return
	}
	row, err := a.normalize(g.Size, resource.Request{Priority: g.Priority, Label: g.Label, Gang: g.Gang, Strict: g.Strict})
	if err != nil {
		a.end(Failed, "The containers of its tasks: "+err.Error())
		return
	}
	g.places = slices.Concat([]string{resource.Anywhere}, g.Hosts, g.Racks)
	for _, host := range g.Hosts {
		if rack := a.racks[host]; rack != "" && !g.Strict {
			g.places = append(g.places, rack)
		}
	}
	slices.Sort(g.places)
	g.places = slices.Compact(g.places)

	key, alone := askKey{row.Priority, row.Size, row.Label, len(g.places) > 1}, g.Gang || g.Strict
	if g.ask = a.shared[key]; g.ask == nil || alone {
		row.ID = int64(len(a.asks))
		g.ask = &ask{app: a, row: row, places: map[string]*place{}}
		if a.asks = append(a.asks, g.ask); !alone {
			a.shared[key] = g.ask
		}
	}
	g.ask.add(g, g.pending())
}

// add asks for n more of a group's tasks.
func (k *ask) add(g *group, n int) {
	for _, name := range g.places {
		p := k.places[name]
		if p == nil {
			p = &place{}
			k.places[name] = p
		}
		p.count, p.groups = p.count+n, append(p.groups, g)
		k.touch(name)
	}
	k.app.want(n)
}

func (k *ask) touch(name string) {
	if len(k.changed) == 0 {
		k.app.unsent = append(k.app.unsent, k)
	}
	if p := k.places[name]; !p.changed {
		p.changed, k.changed = true, append(k.changed, name)
	}
}

// assign picks the task for a container on a host.
func (k *ask) assign(host string) (g *group, task int, locality scheduler.Locality) {
	near := []string{host, k.app.racks[host], resource.Anywhere}
	level := slices.IndexFunc(near, func(name string) bool { return k.places[name] != nil && k.places[name].count > 0 })
	p := k.places[near[level]]
	for p.groups[0].pending() == 0 {
		p.groups = p.groups[1:]
	}
	g = p.groups[0]
	for _, name := range g.places {
		// The scheduler has lowered the rows that the container matched.
		if k.places[name].count--; !slices.Contains(near, name) {
			k.touch(name)
		}
	}
	if len(g.places) > 1 {
		locality = [...]scheduler.Locality{scheduler.NodeLocal, scheduler.RackLocal, scheduler.OffSwitch}[level]
	}
	return g, g.take(), locality
}

// send brings the scheduler's rows up to date.
func (k *ask) send() {
	rows := make([]resource.Request, len(k.changed))
	for i, name := range k.changed {
		p := k.places[name]
		rows[i], p.changed = k.row, false
		rows[i].Place, rows[i].Count, rows[i].Strict = name, int32(p.count), k.row.Strict && name == resource.Anywhere
	}
	if k.changed = k.changed[:0]; k.dropped {
		return
	}
	if err := k.app.sched.Ask(k.app.clock.Now(), k.app.id, rows); err != nil {
		k.app.end(Failed, "The request for its tasks: "+err.Error())
	}
}

// Package cluster simulates a whole cluster from a seed: the real cores of the
// manager, the nodes and the masters, with a clock, a network, disks and
// processes that misbehave.
//
// A run has two parts. In the storm, applications are submitted while messages
// are lost, delayed and repeated, daemons, masters and machines crash, and nodes
// fall sick or are taken out of service. In the calm, nothing goes wrong any more, and everything must come to an end.
package cluster

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/sim"
)

const (
	storm = 40 * time.Second
	// calm is far longer than every timeout in the simulated configuration together.
	calm = 20 * time.Minute
)

// world is everything in one run.
type world struct {
	*sim.Clock
	random *rand.Rand
	trace  io.Writer
	start  time.Time
	err    error // the first broken invariant
	tally  Tally

	network  network
	manager  *manager
	deposed  *manager // the last one to be
	operator *operator
	machines []*machine
	clients  []*client
	started  map[id.Container]bool
	fences   map[id.Node]*fence
}

// Tally counts what happened in a run, to show that it was eventful.
type Tally struct {
	Events, Lost, Repeated                        int
	Containers, Preempted                         int
	Succeeded, Failed, Killed                     int
	ManagerCrashes, DaemonCrashes, MachineCrashes int
	Drains, Dismissals, Sicknesses                int
	Failovers, Fenced                             int
}

// Run simulates one seed, and returns the first invariant that it breaks. The
// same seed gives the same run, which is told step by step to trace unless that is nil.
func Run(seed uint64, trace io.Writer) (Tally, error) {
	start := time.UnixMilli(1_700_000_000_000)
	w := &world{Clock: sim.NewClock(start), random: rand.New(rand.NewPCG(seed, 0)), trace: trace, start: start}
	w.started, w.fences = map[id.Container]bool{}, map[id.Node]*fence{}
	w.network, w.operator = newNetwork(w), newOperator(w)
	w.manager = newManager(w)
	for i := range 2 + w.random.IntN(4) {
		w.machines = append(w.machines, newMachine(w, i))
	}
	for range 3 + w.random.IntN(8) {
		w.clients = append(w.clients, newClient(w))
	}
	for range w.random.IntN(14) {
		w.After(w.upTo(storm), w.strike)
	}

	unsettled := errors.New("the storm has not passed")
	var look func()
	look = func() {
		unsettled = w.settled()
		w.After(time.Second, look)
	}
	w.After(storm, look)
	for w.err == nil && unsettled != nil && w.Step() {
		if w.tally.Events++; w.Now().Sub(start) > storm+calm {
			w.violated("the cluster never came to rest: %v", unsettled)
		}
	}
	return w.tally, w.err
}

// settled says what has yet to end, or be cleaned up.
func (w *world) settled() error {
	faults := []error{w.manager.settled()}
	for _, c := range w.clients {
		faults = append(faults, c.settled())
	}
	for _, m := range w.machines {
		faults = append(faults, m.settled())
	}
	return errors.Join(faults...)
}

// strike makes one thing go wrong.
func (w *world) strike() {
	victim := w.machines[w.random.IntN(len(w.machines))]
	switch w.random.IntN(12) {
	case 0, 1:
		w.manager.crash(w.outage())
	case 2:
		victim.crashDaemon(w.outage())
	case 3:
		// The first machine always returns, so that every application can end.
		victim.crash(w.outage(), victim != w.machines[0] && w.chance(0.3))
	case 4:
		victim.host.cutOffUntil = w.Now().Add(w.outage())
		w.say("%v is cut off until %v", victim.id, victim.host.cutOffUntil.Sub(w.start))
	case 5:
		victim.crashMaster()
	case 6: // as when `bobbin up` is killed
		w.manager.crash(w.outage())
		for _, m := range w.machines {
			m.crashDaemon(w.outage())
		}
	case 7:
		w.manager.disk.fullUntil = w.Now().Add(w.upTo(5 * time.Second))
		w.say("the manager's disk is full until %v", w.manager.disk.fullUntil.Sub(w.start))
	case 8, 9:
		w.operator.take(victim)
	case 10:
		victim.sicken(w.outage())
	case 11:
		w.failOver(w.outage())
	}
}

// outage returns a time that is as often shorter than a node's expiry as longer.
func (w *world) outage() time.Duration {
	if w.chance(0.5) {
		return w.upTo(time.Second)
	}
	return w.upTo(3 * nodeExpiry)
}

func (w *world) stormy() bool                       { return w.Now().Sub(w.start) < storm }
func (w *world) chance(p float64) bool              { return w.random.Float64() < p }
func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

func (w *world) say(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.4fs %s\n", w.Now().Sub(w.start).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) violated(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("after %v: %s", w.Now().Sub(w.start), fmt.Sprintf(format, args...))
	}
}

//go:build compat

package compat

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/load"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

const (
	roundInterval = 5 * time.Millisecond
	// A manager is at rest after this many rounds of heartbeats in a row with no
	// news, if nothing waits in its event queues halfway and at the end.
	quietRounds = 8
	// Preemption goes by the clock. This outlasts every timer that a configuration
	// in testdata/sharing sets, twice over.
	preemptionLull = 3 * time.Second
	maxChurns      = 10
)

// trial is one manager under one demand.
type trial struct {
	*resourceManager
	t     *testing.T
	nodes int
	room  map[string]resource.Vector // of each partition
	apps  []*load.App
	tasks []int // that each of apps will ask for
}

// holding is what the manager has given an application.
type holding struct {
	queue, user string
	containers  int // its master's included
}

func newTrial(t *testing.T, m *resourceManager) *trial {
	return &trial{resourceManager: m, t: t, room: map[string]resource.Vector{}}
}

func (r *trial) addNodes(count int, machine load.Machine) {
	for range count {
		r.nodes++
		machine.Host = netip.AddrFrom4([4]byte{127, 0, 1, byte(r.nodes)})
		_, err := r.AddNode(r.t.Context(), machine)
		must(r.t, err)
		r.room[machine.Label] = r.room[machine.Label].Add(machine.Capacity)
	}
	r.rest()
}

// submit returns when the application has its master, or must wait for one.
func (r *trial) submit(a appDemand) *load.App {
	app, err := r.Submit(r.t.Context(), a.Job)
	must(r.t, err)
	r.apps, r.tasks = append(r.apps, app), append(r.tasks, a.tasks)
	eventually(r.t, func() error {
		if scheduled, err := app.Scheduled(r.t.Context()); !scheduled {
			return errors.Join(fmt.Errorf("%s has not scheduled %s", r.name, a.Name), err)
		}
		return nil
	})
	r.rest()
	return app
}

func (r *trial) ask() {
	for i, app := range r.apps {
		app.Want(r.tasks[i])
	}
	r.rest()
}

// churn has each application in turn give back all its tasks and ask again, until
// that changes nothing. What is left does not depend on who asked first.
func (r *trial) churn() {
	var history [][]holding
	for before := r.rest(); len(history) < maxChurns; {
		history = append(history, before)
		for _, app := range r.apps {
			if app.Tasks() > 0 {
				app.Release(app.Tasks())
				before = r.rest()
			}
		}
		if slices.ContainsFunc(history, func(h []holding) bool { return slices.Equal(h, before) }) {
			return
		}
	}
	r.t.Fatalf("%s does not settle: %v", r.name, history)
}

// preempt waits for preemption to begin, and then to end. No master gives
// anything back of its own accord.
func (r *trial) preempt() {
	r.until(func(bool) error {
		if !slices.ContainsFunc(r.apps, func(a *load.App) bool { return a.Preempted() > 0 }) {
			return errors.New("nothing was preempted")
		}
		return nil
	})
	// A lull is counted in rounds too, so that a stalled machine is not taken for one.
	since, quiet := time.Now(), 0
	r.until(func(news bool) error {
		if quiet++; news {
			since, quiet = time.Now(), 0
		}
		if time.Since(since) < preemptionLull || quiet < 10*quietRounds {
			return errors.New("preemption has not ended")
		}
		return nil
	})
}

// rest sends heartbeats until the manager has had nothing to do for some rounds,
// and its books agree with the masters'.
func (r *trial) rest() (held []holding) {
	quiet := 0
	r.until(func(news bool) (err error) {
		if quiet++; news || quiet%(quietRounds/2) == 0 && !r.caughtUp() {
			quiet = 0
		}
		if quiet < quietRounds {
			return errors.New("it is still at work")
		}
		if held, err = r.books(); err != nil {
			quiet = 0
		}
		return err
	})
	return held
}

// until sends rounds of heartbeats until check finds nothing amiss.
func (r *trial) until(check func(news bool) error) {
	deadline, tick := time.Now().Add(patience/2), time.Tick(roundInterval)
	for {
		news, err := r.Round(r.t.Context())
		if err != nil {
			r.t.Fatalf("%s: %v", r.name, err)
		}
		if err = check(news); err == nil {
			return
		}
		if now := <-tick; now.After(deadline) {
			held, disagreement := r.books()
			r.t.Fatalf("%s: %v, with %v held", r.name, errors.Join(err, disagreement), held)
		}
	}
}

func (r *trial) caughtUp() bool {
	m, err := r.metrics()
	must(r.t, err)
	return m == managerMetrics{ActiveNodes: r.nodes}
}

// books returns what the manager says that each application holds, with an
// error if the application does not yet know that.
func (r *trial) books() (held []holding, err error) {
	for _, app := range r.apps {
		report, callErr := app.Report(r.t.Context())
		must(r.t, callErr)
		state, containers := protocol.AppAccepted, 0
		if app.Running() {
			state, containers = protocol.AppRunning, 1+app.Tasks()
		}
		if report.State.Ended() {
			r.t.Fatalf("%s: %s is %v: %s", r.name, report.Name, report.State, report.Diagnostics)
		}
		if report.State != state || int(report.Usage.Containers) != containers {
			err = fmt.Errorf("%s is %v with %d containers, but its master has %d", report.Name, report.State, report.Usage.Containers, containers)
		}
		held = append(held, holding{report.Queue, report.User, containers})
	}
	return held, err
}

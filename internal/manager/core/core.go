// Package core is the ResourceManager as a step function.
//
// A step is [Core.Advance] with the time, any number of inputs, then
// [Core.Drain] for what must now be done outside. The core has no locks,
// goroutines or I/O and never depends on map order, so the same steps always
// give the same effects.
//
// An input that must be durable before it is acknowledged leaves a save among
// its step's effects, unless it is durable already. The driver answers such a
// call only when the saves of that step are stored.
package core

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/latency"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// Config holds the manager's own limits. The scheduler has its own.
type Config struct {
	MaxAttempts       int32 // for an application that names no limit
	GlobalMaxAttempts int32 // the most that one may name

	HeartbeatInterval time.Duration
	NodeSilence       time.Duration // a node this quiet gets no new work
	NodeExpiry        time.Duration // a node this quiet is lost
	MasterExpiry      time.Duration
	GrantExpiry       time.Duration // for a grant that is not started
	RecoveryWait      time.Duration // the longest that scheduling waits for known nodes

	MaxUserApps int           // unfinished, of one user; 0 for any number
	HistoryAge  time.Duration // how long a finished application is kept; 0 for any time

	EnforceACLs bool
	Admins      scheduler.ACL
}

// DefaultConfig returns the limits that hold when the configuration names none.
func DefaultConfig() Config {
	return Config{
		MaxAttempts:       2,
		GlobalMaxAttempts: 2,
		HeartbeatInterval: time.Second,
		NodeSilence:       5 * time.Second,
		NodeExpiry:        time.Minute,
		MasterExpiry:      15 * time.Minute,
		GrantExpiry:       10 * time.Minute,
		RecoveryWait:      time.Second,
		MaxUserApps:       10_000,
		HistoryAge:        365 * 24 * time.Hour,
		Admins:            scheduler.ACL{Everyone: true},
	}
}

// Core is the state of one active ResourceManager.
type Core struct {
	config Config
	sched  *scheduler.Scheduler
	now    time.Time
	reign  Reign

	appRules       appTable
	attemptRules   attemptTable
	containerRules containerTable
	nodeRules      nodeTable
	dutyRules      dutyTable

	apps     map[id.App]*app
	nodes    map[id.Node]*node
	departed []*node // lost or shut down, oldest first
	labels   Labels
	roster   Roster

	lastApp     int32
	lastLease   int64
	nodeCounts  [nodeStates]int32
	shownCounts [protocol.NodeShutdown + 1]int32
	userApps    map[string]int
	strays      int               // on all nodes
	tallies     map[string]*Tally // by leaf queue
	taskWaits   latency.Histogram
	// recovering holds scheduling back while armed: a grant made before the
	// nodes have reported would ignore what each queue already holds.
	recovering      timer
	saveLabelsAgain timer
	saveRosterAgain timer
	expiry          timer // of the history
	unstarted       unstarted
	timers          timers

	unsaved []*app
	stirred []*node
	effects []Effect
}

// Reign tells one run of the manager from all the others on the same store.
// Both numbers only grow, and are stored before the core is made.
type Reign struct {
	Epoch   int64 // in container ids; 0 on a new store
	Cluster int64 // in application ids
}

// New returns a manager that carries on from what was stored. It takes over sched,
// which must be new.
func New(now time.Time, config Config, sched *scheduler.Scheduler, reign Reign, stored Stored) *Core {
	c := &Core{
		config:         config,
		sched:          sched,
		now:            now,
		reign:          reign,
		appRules:       appLifecycle(),
		attemptRules:   attemptLifecycle(),
		containerRules: containerLifecycle(),
		nodeRules:      nodeLifecycle(),
		dutyRules:      dutyLifecycle(),
		userApps:       map[string]int{},
		apps:           map[id.App]*app{},
		nodes:          map[id.Node]*node{},
		tallies:        map[string]*Tally{},
		lastLease:      reign.Cluster << leaseBits,
	}
	c.recover(stored)
	return c
}

// Advance moves the clock, and expires whatever is due.
func (c *Core) Advance(now time.Time) {
	c.now = now
	c.timers.fire(now)
	// An ask that only a missing or drained node could hold must wait for it, and not be refused.
	c.sched.ExpectGrowth(c.nodeCounts[nodeExpected] > 0 || c.strays > 0 || len(c.roster.Drains) > 0 || c.shownCounts[protocol.NodeDecommissioning] > 0)
}

// Drain ends a step. It schedules, and returns the effects of the step in the
// order in which they must begin. The slice is valid until the next step.
func (c *Core) Drain() []Effect {
	c.schedule()
	for _, a := range c.unsaved {
		a.emitSave()
	}
	effects := c.effects
	c.unsaved, c.effects = c.unsaved[:0], c.effects[:0]
	return effects
}

// NextWake returns when a step is needed even if nothing arrives, or zero for never.
func (c *Core) NextWake() time.Time {
	own, scheduled := c.timers.next(), c.sched.NextWake()
	if scheduled.IsZero() || c.recovering.armed() || !own.IsZero() && own.Before(scheduled) {
		return own
	}
	return scheduled
}

func (c *Core) emit(e Effect) { c.effects = append(c.effects, e) }

func (c *Core) after(t *timer, d time.Duration, do func()) { c.timers.arm(t, c.now.Add(d), do) }

// schedule carries out the scheduler's decisions. Doing so can free room, so it
// asks until there are none.
func (c *Core) schedule() {
	for {
		if c.settleDrains(); c.recovering.armed() {
			return
		}
		decisions := c.sched.Schedule(c.now)
		if len(decisions) == 0 {
			return
		}
		// Grants go on the books first. The other decisions can end an attempt,
		// which must then find everything that the scheduler has given it.
		for _, d := range decisions {
			if d.Kind == scheduler.Grant {
				c.granted(d.Container)
			}
			if d.Kind == scheduler.Grant && !d.Container.Master {
				c.taskWaits.Observe(d.Waited)
			}
		}
		for _, d := range decisions {
			if d.Kind == scheduler.Grant {
				continue
			}
			if k := c.find(d.Container.ID); k != nil {
				k.decided(d)
			}
		}
	}
}

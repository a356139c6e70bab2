// Package scheduler decides which application gets which node.
//
// It is a pure state machine: events and the time go in, and decisions come
// out of [Scheduler.Schedule]. It has no locks, and reads no clock.
//
// # How it works
//
// Each partition of the nodes has one tree of books, and each level of that
// tree keeps the next in the policy's order:
//
//	account (queue) → account (leaf) → tenant (user) → claim (application) → bid (ask)
//
// FIFO, Capacity and Fair differ only in how they rank entries (rank.go) and
// work out shares and limits (shares.go, limits.go).
//
// Every distinct container size is a bit. Each entry knows the sizes wanted
// below it, and the pool of nodes knows the sizes that fit somewhere. So one
// descent finds the first bid that has room, and never meets those that have
// none. A bid that has room and still cannot go is put out of sight until its
// obstacle changes: a queue at its maximum masks the sizes that are too large,
// a user at their limit leaves the order, and any other bid is parked.
//
// Room is kept for a bid by a hold on a node. Requests that are being overtaken
// (overtake.go), gangs and preemption all work through holds.
package scheduler

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Scheduler shares a cluster. It is not safe for concurrent use, even by readers.
type Scheduler struct {
	arithmetic
	*tree

	now, origin time.Time // the latest time given, and the first
	seq         int64     // numbers things by arrival, to break ties

	partitions []*partition // the default one, the spare one, then the labels
	nodes      map[id.Node]*node
	nodeList   list[node]
	nodeSizes  map[resource.Vector]int // how many nodes have each capacity
	largest    resource.Vector         // the most of each resource on any node
	growing    bool                    // see ExpectGrowth
	places     map[string]*place
	sizes      sizeTable

	apps       map[id.App]*app
	appList    list[app]
	users      map[string]*user
	containers roster

	oldContainers recycler[container]
	oldAsks       recycler[ask]
	oldWatches    recycler[link[bid]]

	fetched int64 // keeps the compiler from dropping the reads in prefetch

	admission
	preemption
	fairEpoch int64 // cached fair shares hold while this stays the same

	alarms    order[bid]
	reviewAt  time.Time // when deferred bookkeeping is due
	dirty     bool      // something has changed since Schedule last looked
	wakeAt    time.Time
	decisions []Decision
	overdraft error // a grant that broke a limit, for Check
}

// New returns a scheduler with no nodes and no applications.
func New(cfg Config) (*Scheduler, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	s := &Scheduler{
		partitions: []*partition{{declared: true}, {index: spareIndex}},
		nodes:      map[id.Node]*node{},
		nodeSizes:  map[resource.Vector]int{},
		places:     map[string]*place{},
		sizes:      sizeTable{index: map[resource.Vector]int{}},
		apps:       map[id.App]*app{},
		users:      map[string]*user{},
	}
	s.plant(newTree(&cfg))
	return s, nil
}

// Config returns the configuration in force.
func (s *Scheduler) Config() Config { return *s.cfg }

// MemoryOnly reports whether placement ignores vcores.
func (s *Scheduler) MemoryOnly() bool { return s.memoryOnly }

// Configure replaces the configuration, or returns an error and changes
// nothing. Running containers stay, whatever the new limits say.
func (s *Scheduler) Configure(cfg Config) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	if cfg.Policy != s.cfg.Policy {
		return fmt.Errorf("yarn.resourcemanager.scheduler.class: changing from %s to %s takes a restart", s.cfg.Policy, cfg.Policy)
	}
	if !cfg.Types.Equal(s.cfg.Types) {
		return errors.New("yarn.resource-types: changing the resource types takes a restart")
	}
	next := newTree(&cfg)
	for a := range s.appList.all {
		q := a.queue
		if next.leaf(q.path) != nil || a.ended {
			continue
		}
		if _, err := next.create(q.path, true); err != nil || !q.auto {
			return &ConfigError{
				Key: keyQueues.key(cfg.Policy, q.parent.path), Queue: q.path,
				Problem: fmt.Sprintf("%s still has applications, so it must stay a leaf queue: move them, or let them end first", q.path),
			}
		}
	}
	s.rebook(slices.Collect(s.appList.all), func() { s.plant(next) })
	return nil
}

// plant puts a queue tree in force. No application may be on the books.
func (s *Scheduler) plant(t *tree) {
	s.tree = t
	s.arithmetic = arithmetic{t.cfg.Types.Len(), t.cfg.Policy != Fair && t.cfg.Calculator == MemoryCalculator}
	s.admission = admission{}
	for name, u := range s.users {
		u.limit = s.cfg.userRunning(name)
	}
	for _, p := range s.partitions {
		s.resize(p)
	}
}

// Schedule returns everything that can be decided now. The slice is valid until the next call.
func (s *Scheduler) Schedule(now time.Time) []Decision {
	if !s.dirty && (s.wakeAt.IsZero() || now.Before(s.wakeAt)) {
		return nil
	}
	s.tick(now)
	s.decisions = s.decisions[:0]
	if s.due(s.reviewAt) {
		s.review()
	}
	for b := s.alarms.first(anySize); b != nil && s.due(b.alarmAt()); b = s.alarms.first(anySize) {
		s.ring(b)
	}
	changed := s.placeAll()
	if s.due(s.roundAt) {
		s.preempt()
		changed = s.placeAll()
	}
	s.tellVictims()
	if changed {
		s.planRound()
		s.planReview()
	}
	s.wakeAt = earliest(earliest(s.reviewAt, s.roundAt), s.nextKill())
	if b := s.alarms.first(anySize); b != nil {
		s.wakeAt = earliest(s.wakeAt, b.alarmAt())
	}
	return s.decisions
}

// NextWake returns when Schedule must be called even if nothing happens, as of
// its last call. The zero time means never.
func (s *Scheduler) NextWake() time.Time { return s.wakeAt }

// reviewDelay bounds how stale the two things that are too costly to redo on
// every event may get: the shares of a large tree while nodes pour in, and AM
// limits that depend on other queues.
const reviewDelay = 200 * time.Millisecond

func (s *Scheduler) planReview() {
	stale := s.limitsStale && s.starting.len > 0
	for _, p := range s.partitions {
		stale = stale || p.changes > 0
	}
	if stale && s.reviewAt.IsZero() {
		s.reviewAt = s.now.Add(reviewDelay)
	}
}

func (s *Scheduler) review() {
	for _, p := range s.partitions {
		if p.changes > 0 {
			s.resize(p)
		}
	}
	for a := range s.starting.all {
		s.reconsider(a)
	}
	s.reviewAt, s.limitsStale = time.Time{}, false
}

// tick moves the clock, which never goes back.
func (s *Scheduler) tick(now time.Time) {
	if s.origin.IsZero() {
		s.origin = now
	}
	if now.After(s.now) {
		s.now = now
	}
}

func (s *Scheduler) due(t time.Time) bool { return !t.IsZero() && !t.After(s.now) }

func (s *Scheduler) nextSeq() int64 {
	s.seq++
	return s.seq
}

// earliest treats the zero time as never.
func earliest(t, u time.Time) time.Time {
	if t.IsZero() || !u.IsZero() && u.Before(t) {
		return u
	}
	return t
}

package scheduler

import (
	"math"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// An application's master passes two checks before it may bid: the limits on
// running applications, then the limits on what masters may take of a leaf.

// admission is the part of the [Scheduler] that lets masters in.
type admission struct {
	arrivals     order[app]    // not yet checked against the running limits
	opened       []*gate       // gates with a line, from which an application has left
	starting     list[account] // leaves with applications that wait for the AM limits
	reconsidered list[account] // those of them that may now let one in
	limitsStale  bool          // their limits may have moved with other queues' use
}

// gate limits how many applications run in a queue, or for a user.
type gate struct {
	running, limit int
	line           order[app]
}

func (g *gate) full() bool { return g.running >= g.limit }

type user struct {
	gate
	name    string
	apps    int
	masters list[app] // those charged for a master
}

func (c *Config) userRunning(name string) int {
	if limit, ok := c.UsersRunning[name]; ok {
		return limit
	}
	return valueOr(c.UserRunning, math.MaxInt)
}

// gates yields every gate that a must pass.
func (a *app) gates(yield func(*gate) bool) {
	for q := a.queue; q != nil; q = q.parent {
		if !yield(&q.gate) {
			return
		}
	}
	yield(&a.user.gate)
}

// turn ranks applications by priority, then by submission.
func (a *app) turn() rank { return rank{class: -int64(a.priority), seq: a.seq} }

func compareTurns(a, b *app) int { return new(a.turn()).compare(b.turn()) }

// joinLine moves a to the line for a limit, or out of any if line is nil.
func (a *app) joinLine(line *order[app], wants sizeSet) {
	if a.line != nil {
		a.line.remove(&a.entry)
	}
	if a.line = line; line != nil {
		line.set(&a.entry, a.turn(), wants)
	}
}

// lineUp starts a's wait for its master's container.
func (s *Scheduler) lineUp(a *app) {
	q := a.queue
	i, _ := slices.BinarySearchFunc(q.unstarted, a, compareTurns)
	q.unstarted = slices.Insert(q.unstarted, i, a)
	switch {
	case a.admitted:
		s.chargeMaster(a, a.masterAsk.bid.claim, a.masterAsk.size)
	case a.running:
		s.awaitAMLimits(a)
	default:
		a.joinLine(&s.arrivals, anySize)
	}
	s.dirty = true
}

// leaveLine undoes lineUp, except for the charge.
func (s *Scheduler) leaveLine(a *app) {
	q := a.queue
	if i, ok := slices.BinarySearchFunc(q.unstarted, a, compareTurns); ok {
		q.unstarted = slices.Delete(q.unstarted, i, i+1)
	}
	s.stopWaiting(a)
}

func (s *Scheduler) awaitAMLimits(a *app) {
	t := a.masterAsk.bid.claim.tenant
	a.joinLine(&t.waiting, a.masterAsk.bit)
	if leaf := t.account; t.starter.in == nil {
		leaf.starters.push(&t.starter, t)
		s.starting.push(&leaf.starting, leaf)
	}
	s.reconsider(t.account)
}

func (s *Scheduler) stopWaiting(a *app) {
	a.joinLine(nil, sizeSet{})
	if t := a.masterAsk.bid.claim.tenant; t.waiting.empty() {
		t.starter.leave()
		if leaf := t.account; leaf.starters.len == 0 {
			leaf.starting.leave()
			leaf.reconsidered.leave()
		}
	}
	s.limitsStale = true
}

func (s *Scheduler) reconsider(leaf *account) {
	if leaf.starters.len > 0 && leaf.reconsidered.in == nil {
		s.reconsidered.push(&leaf.reconsidered, leaf)
		s.dirty = true
	}
}

// setRunning counts a against the running limits, or stops doing so.
func (s *Scheduler) setRunning(a *app, running bool) {
	if a.running == running {
		return
	}
	a.running = running
	for g := range a.gates {
		if running {
			g.running++
		} else if g.running--; !g.line.empty() && !slices.Contains(s.opened, g) {
			s.opened = append(s.opened, g)
		}
	}
	if n := a.queue.running; n == 0 || n == 1 && running {
		s.fairEpoch++
	}
	s.dirty, s.limitsStale = true, true
}

func (a *app) setAdmitted(admitted bool) {
	if a.admitted != admitted {
		a.admitted = admitted
		a.count(0, sign(admitted))
	}
}

func sign(up bool) int {
	if up {
		return 1
	}
	return -1
}

// chargeMaster counts a's master against the AM limits.
func (s *Scheduler) chargeMaster(a *app, c *claim, size resource.Vector) {
	s.dischargeMaster(a)
	a.charged, a.charge = c, size
	s.post(c, masters, &a.charge, 1)
	a.queue.masters.push(&a.inMasters, a)
	a.user.masters.push(&a.inUser, a)
}

func (s *Scheduler) dischargeMaster(a *app) {
	if a.charged != nil {
		s.post(a.charged, masters, &a.charge, -1)
		s.reconsider(a.charged.leaf)
		a.inMasters.leave()
		a.inUser.leave()
		a.charged = nil
	}
}

// admit lets in every master that the limits allow.
func (s *Scheduler) admit() {
	for a := s.nextAtGates(); a != nil; a = s.nextAtGates() {
		if g := a.fullGate(); g != nil {
			a.joinLine(&g.line, anySize)
		} else {
			s.setRunning(a, true)
			s.awaitAMLimits(a)
		}
	}
	s.opened = nil
	for s.reconsidered.len > 0 {
		leaf := s.reconsidered.head.owner
		a := s.nextMaster(leaf)
		if a == nil {
			leaf.reconsidered.leave()
			continue
		}
		s.stopWaiting(a)
		a.setAdmitted(true)
		k := a.masterAsk
		s.chargeMaster(a, k.bid.claim, k.size)
		s.sync(&k.bid)
	}
}

func (s *Scheduler) nextAtGates() *app {
	next := s.arrivals.first(anySize)
	for _, g := range s.opened {
		if a := g.line.first(anySize); a != nil && !g.full() && (next == nil || compareTurns(a, next) < 0) {
			next = a
		}
	}
	return next
}

func (a *app) fullGate() *gate {
	for g := range a.gates {
		if g.full() {
			return g
		}
	}
	return nil
}

// nextMaster returns the first application in a leaf whose master the AM
// limits allow, or nil. A leaf with no master always lets one in.
func (s *Scheduler) nextMaster(leaf *account) *app {
	idle := leaf.books[masters].count == 0
	queueRoom := noLimit
	if !idle {
		queueRoom = s.amLimit(leaf).Sub(leaf.books[masters].sum)
	}
	inQueue, users := s.fitting(&queueRoom), leaf.contenders()
	var next *app
	for t := range leaf.starters.all {
		if a := t.waiting.first(inQueue); a == nil || next != nil && compareTurns(next, a) < 0 {
			continue
		}
		room := queueRoom
		if !idle {
			room = room.Min(s.userAMLimit(t, users).Sub(t.books[masters].sum))
		}
		for a := range t.waiting.all(s.fitting(&room)) {
			if s.fits(&a.masterAsk.need, &room) { // an odd size may not
				if next == nil || compareTurns(a, next) < 0 {
					next = a
				}
				break
			}
		}
	}
	return next
}

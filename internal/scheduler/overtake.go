package scheduler

import (
	"cmp"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// patience is an ask's record of being overtaken, since its last grant.
type patience struct {
	passed   time.Time // since when smaller requests have been overtaking it
	lapsed   time.Time // when room was last kept for it in vain
	drainEnd time.Time // when a queue at its maximum stops, or stopped, draining for it
	lapses   int
	// A check that visits every node or container is not repeated before this.
	hopelessUntil time.Time
}

const recheckDelay = time.Second

// patienceOf returns how long room is kept for k. It doubles with each try, so
// that containers of any usual length are outwaited in the end.
func (s *Scheduler) patienceOf(k *ask) time.Duration {
	const maxDoublings, longest = 10, 30 * 24 * time.Hour // which cannot overflow
	return min(s.cfg.Hold.Patience, longest) << min(k.lapses, maxDoublings)
}

// holdInstead keeps n's room for a bid that is ahead of b, and cannot use it
// just yet. It reports whether anything has changed.
func (s *Scheduler) holdInstead(b *bid, n *node) bool {
	if b.partition().spare() || s.cfg.Hold.Patience <= 0 || n.keeping() {
		return false
	}
	return s.holdForParked(b, n) || s.holdForLarger(b, n)
}

// holdForParked serves the bids that are out of the line because not every
// node will do: strict ones, growing containers, gangs and those with a blacklist.
func (s *Scheduler) holdForParked(b *bid, n *node) bool {
	var first *bid
	consider := func(line *list[bid]) {
		for w := range line.all {
			if w.parked && w.partition() == b.partition() && w.kept() < w.ask.count && !s.fits(&w.ask.need, &n.open) &&
				s.ahead(w, cmp.Or(first, b)) && s.mayHold(w, n) && s.mayKeepMore(w) {
				first = w
			}
		}
	}
	if n.watched {
		consider(&n.self.insisters)
		consider(&n.host.insisters)
	}
	consider(&n.rack.insisters)
	consider(&b.partition().parked)
	if first != nil {
		s.addHold(&hold{bid: first, node: n, keeps: s.mustKeep(first.ask, n)})
	}
	return first != nil
}

// holdForLarger serves the bids in line that are too large for any node just now.
func (s *Scheduler) holdForLarger(b *bid, n *node) bool {
	p := b.partition()
	larger := p.root.wants().minus(p.pool.fits())
	if larger.empty() {
		return false
	}
	// On a large cluster, room of every size keeps coming free, and goes to the
	// first in line. Holds need only tip the balance, so most chances are let pass.
	const nodesPerSkip, maxSkips = 64, 15
	if p.skips < min(len(p.pool.nodes)/nodesPerSkip, maxSkips) {
		p.skips++
		return false
	}
	p.skips = 0
	for {
		first := p.pick(larger.or(b.ask.bit))
		if first == nil || !first.ask.bit.meets(larger) {
			return false
		}
		switch k := first.ask; {
		case s.mayHold(first, n):
			if !s.withinLimits(first) {
				return true
			}
			if s.mayKeepMore(first) {
				s.addHold(&hold{bid: first, node: n, keeps: s.mustKeep(k, n)})
				return true
			}
			larger = larger.minus(k.bit)
		// One that is refused for reasons of its own steps aside for others of its size.
		case k.strict && !k.gang:
			s.parkAtPlaces(first)
		case k.gang || !first.welcomes(n):
			s.park(first, &p.parked)
		default:
			larger = larger.minus(k.bit)
		}
	}
}

func (s *Scheduler) mayHold(b *bid, n *node) bool {
	k := b.ask
	room := s.reachable(k, n)
	return s.fits(&k.need, &room) && b.welcomes(n) && s.overtaken(k) && (!k.gang || s.mayGather(b))
}

// reachable returns the room that n would have for k if its short-lived
// containers ended. Masters are not among them, nor one that is to grow, nor
// any that outlasted k's patience.
func (s *Scheduler) reachable(k *ask, n *node) resource.Vector {
	room := n.Capacity
	s.add(&room, &n.masters, -1)
	if k.lapses > 0 || k.grows != nil {
		for _, c := range n.containers {
			if !c.Master && (c == k.grows || c.Granted.Before(k.lapsed)) {
				s.add(&room, &c.Size, -1)
			}
		}
	}
	return room
}

// overtaken notes that k is being passed over, and reports whether that has gone on long enough.
func (s *Scheduler) overtaken(k *ask) bool {
	if k.passed.IsZero() {
		k.passed = s.now
	}
	return s.cfg.Hold.Patience > 0 && s.now.Sub(k.passed) >= s.cfg.Hold.After
}

// mayDrain reports whether a, which is at its maximum, is to start nothing until
// k fits under it. After a try in vain, the containers that were in the way must end first.
func (s *Scheduler) mayDrain(a *account, k *ask) bool {
	if s.now.Before(k.drainEnd) {
		return true
	}
	if !s.overtaken(k) || s.now.Before(k.hopelessUntil) {
		return false
	}
	if !k.drainEnd.IsZero() {
		if !s.fits(new(k.total()), new(a.ceiling.Sub(a.lasting(k.drainEnd)))) {
			k.hopelessUntil = s.now.Add(recheckDelay)
			return false
		}
		k.lapses++
	}
	k.drainEnd = s.now.Add(s.patienceOf(k))
	return true
}

// lasting returns what a's masters take, and its other containers from before a time.
func (a *account) lasting(before time.Time) resource.Vector {
	var sum resource.Vector
	for leaf := range a.queue.leaves {
		for app := range leaf.apps.all {
			for c := range app.containers.all {
				if c.claim.leaf.partition == a.partition && (c.Master || c.Granted.Before(before)) {
					sum = sum.Add(c.Size)
				}
			}
		}
	}
	return sum
}

// mayKeepMore reports whether the limits would allow b another container once all holds are granted.
func (s *Scheduler) mayKeepMore(b *bid) bool {
	t := b.claim.tenant
	if b.ask.gang {
		return s.overMax(t.account, new(b.ask.total())) == nil && !s.gangOverUserLimit(b)
	}
	for a := t.account; a != nil; a = a.parent {
		room := a.ceiling
		s.add(&room, &a.books[used].sum, -1)
		s.add(&room, &a.books[held].sum, -1)
		if !s.fits(&b.ask.need, &room) {
			return false
		}
	}
	return !s.overUserLimit(t, &t.books[held].sum)
}

// mustKeep returns how much of n's room k cannot spare. It cannot start before
// some container there ends, which frees at least as much as the smallest. So
// others may fill that much without delaying it.
func (s *Scheduler) mustKeep(k *ask, n *node) resource.Vector {
	smallest := k.need
	for _, c := range n.containers {
		for i := range smallest[:s.width] {
			smallest[i] = min(smallest[i], c.Size[i])
		}
		if s.fits(&smallest, &s.cfg.MinAllocation) {
			break
		}
	}
	keeps := k.need
	s.add(&keeps, &smallest, -1)
	return keeps
}

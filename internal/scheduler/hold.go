package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// hold keeps room on a node for one container of a bid. Once the room is all
// there, the hold is ready, and has taken it from the node.
type hold struct {
	bid   *bid
	node  *node
	keeps resource.Vector // what others may not touch until it is ready
	ready bool
	// A funded hold has had victims chosen for it. If forLimit, they also
	// make room under a queue's maximum, so room on the node does not spare them.
	funded, forLimit bool
}

// holdInstead keeps n's room for a bid that is ahead of b and too large for
// any node just now. It reports whether anything has changed.
func (s *Scheduler) holdInstead(b *bid, n *node) bool {
	p := b.partition()
	larger := p.root.wants().minus(p.pool.fits())
	if larger.empty() || p.spare() || s.cfg.Hold.Patience <= 0 || n.keeping() {
		return false
	}
	// On a large cluster, room of every size keeps coming free, and goes to the
	// first in line. Holds need only tip the balance, so most chances are let pass.
	const nodesPerSkip, maxSkips = 64, 15
	if p.skips < min(len(p.pool.seats)/nodesPerSkip, maxSkips) {
		p.skips++
		return false
	}
	p.skips = 0
	for {
		first := p.pick(larger.or(b.ask.bit))
		if first == nil || !first.ask.bit.meets(larger) {
			return false
		}
		if s.mayHold(first, n) {
			if !s.withinLimits(first) {
				return true
			}
			if s.mayKeepMore(first) {
				s.addHold(&hold{bid: first, node: n, keeps: s.mustKeep(first.ask, n)})
				return true
			}
		}
		larger = larger.minus(first.ask.bit)
	}
}

// keeping reports whether n has a hold that is not ready.
func (n *node) keeping() bool {
	return slices.ContainsFunc(n.holds, func(h *hold) bool { return !h.ready })
}

func (s *Scheduler) mayHold(b *bid, n *node) bool {
	k := b.ask
	room := s.reachable(k, n)
	return s.fits(&k.need, &room) && b.welcomes(n) && s.overtaken(k) && (!k.gang || s.mayGather(b))
}

// reachable returns the room that n would have for k if its short-lived
// containers ended. Masters are not among them, nor any that outlasted k's patience.
func (s *Scheduler) reachable(k *ask, n *node) resource.Vector {
	room := n.Capacity
	s.add(&room, &n.masters, -1)
	if k.lapses > 0 {
		for _, c := range n.containers {
			if !c.Master && c.Granted.Before(k.lapsed) {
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

// stallEnd returns when a queue stops draining for k.
func (s *Scheduler) stallEnd(k *ask) time.Time {
	return k.passed.Add(s.cfg.Hold.After + s.cfg.Hold.Patience)
}

// mayKeepMore reports whether the limits would allow b another container once all holds are granted.
func (s *Scheduler) mayKeepMore(b *bid) bool {
	t := b.claim.tenant
	if b.ask.gang { // withinLimits has counted all of it
		return true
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

func (s *Scheduler) addHold(h *hold) {
	b, k := h.bid, h.bid.ask
	patience := s.cfg.Hold.Patience << min(k.lapses, 10)
	if h.funded {
		b.lapseAt = s.now.Add(s.cfg.Preemption.WaitBeforeKill + max(patience, time.Minute))
		s.post(b.claim, promised, &k.size, 1)
	} else if b.kept() == 0 {
		b.lapseAt = s.now.Add(patience)
	}
	if p := b.partition(); k.gang && p.gatherer == nil {
		p.gatherer = b
	}
	s.post(b.claim, held, &k.size, 1)
	b.holds = append(b.holds, h)
	h.node.holds = append(h.node.holds, h)
	s.ripen(h)
	s.publish(h.node)
	s.sync(b)
}

// ripen makes h ready if its room is there. The caller publishes the node.
func (s *Scheduler) ripen(h *hold) {
	b := h.bid
	if h.ready || !s.fits(&b.ask.need, &h.node.free) {
		return
	}
	h.ready = true
	s.add(&h.node.free, &b.ask.size, -1)
	b.holds, b.ready = without(b.holds, h), append(b.ready, h)
	s.unpark(b)
	s.sync(b)
}

// unhold takes h off the books. The caller sees to its node and its bid.
func (s *Scheduler) unhold(h *hold) {
	b, k, n := h.bid, h.bid.ask, h.node
	if h.ready {
		b.ready = without(b.ready, h)
		s.add(&n.free, &k.size, 1)
	} else {
		b.holds = without(b.holds, h)
	}
	n.holds = without(n.holds, h)
	s.post(b.claim, held, &k.size, -1)
	if h.funded {
		s.post(b.claim, promised, &k.size, -1)
	}
	if b.kept() == 0 {
		b.lapseAt = time.Time{}
		if p := b.partition(); p.gatherer == b {
			p.gatherer = nil
			for other := range p.parked.all {
				s.wake(other) // the next gang may gather
			}
		}
	}
	s.contest(n)
}

func (s *Scheduler) dropHold(h *hold) {
	s.unhold(h)
	s.unpark(h.bid)
	s.sync(h.bid)
	s.gained(h.node)
}

// dropOneHold gives up the hold that is least likely to be of use.
func (s *Scheduler) dropOneHold(b *bid) {
	if len(b.holds) == 0 {
		s.dropHold(b.ready[len(b.ready)-1])
		return
	}
	i := len(b.holds) - 1
	for i > 0 && b.holds[i].funded {
		i--
	}
	s.dropHold(b.holds[i])
}

func (s *Scheduler) dropHolds(b *bid) {
	for b.kept() > 0 {
		s.dropOneHold(b)
	}
}

func (s *Scheduler) dropHoldsOn(n *node) {
	for len(n.holds) > 0 {
		s.dropHold(n.holds[len(n.holds)-1])
	}
}

// trimHolds drops the holds that b no longer wants.
func (s *Scheduler) trimHolds(b *bid) {
	for b.kept() > b.ask.count {
		s.dropOneHold(b)
	}
	if b.ask.strict || len(b.ask.app.blacklist) > 0 {
		for _, h := range slices.Concat(b.holds, b.ready) {
			if !b.welcomes(h.node) {
				s.dropHold(h)
			}
		}
	}
}

// lapse gives up on room that was kept in vain. The next try is twice as
// patient, so that containers of any finite length are outwaited in the end.
func (s *Scheduler) lapse(b *bid) {
	b.ask.lapsed = s.now
	b.ask.lapses++
	s.dropHolds(b)
}

func (b *bid) funded() bool {
	isFunded := func(h *hold) bool { return h.funded }
	return slices.ContainsFunc(b.holds, isFunded) || slices.ContainsFunc(b.ready, isFunded)
}

// serveHolder serves a bid whose turn came when room was first kept for it.
func (s *Scheduler) serveHolder(b *bid) {
	k, t := b.ask, b.claim.tenant
	need := k.total()
	full := s.overMax(t.account, &need)
	switch {
	case full != nil && full.books[doomed].count > 0 && b.funded():
		s.park(b, &full.parked)
	case full != nil || s.overUserLimit(t, &nothing) || k.gang && s.gangOverUserLimit(b):
		s.dropHolds(b)
	case k.gang:
		s.gather(b)
	case len(b.ready) > 0:
		s.redeem(b.ready[0])
		s.granted(k)
	default:
		n := s.nearestNode(b)
		if n == nil {
			s.park(b, &b.partition().parked)
			return
		}
		s.grant(b, n)
		s.dropOneHold(b)
		s.granted(k)
	}
}

// redeem turns a ready hold into a container.
func (s *Scheduler) redeem(h *hold) {
	s.unhold(h)
	s.grant(h.bid, h.node)
}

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

// keeping reports whether n has a hold that is not ready.
func (n *node) keeping() bool {
	return slices.ContainsFunc(n.holds, func(h *hold) bool { return !h.ready })
}

func (s *Scheduler) addHold(h *hold) {
	b, k := h.bid, h.bid.ask
	if h.funded {
		b.lapseAt = s.now.Add(s.cfg.Preemption.WaitBeforeKill + max(s.patienceOf(k), time.Minute))
		s.post(b.claim, promised, &k.size, 1)
	} else if b.kept() == 0 {
		b.lapseAt = s.now.Add(s.patienceOf(k))
	}
	if p := b.partition(); k.gang && p.gatherer == nil {
		p.gatherer = b
	}
	s.post(b.claim, held, &k.size, 1)
	b.holds = append(b.holds, h)
	h.node.holds = append(h.node.holds, h)
	b.partition().keepers.push(&h.node.keeper, h.node)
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
	if n.holds = without(n.holds, h); len(n.holds) == 0 {
		n.keeper.leave()
	}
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

// lapse gives up on room that was kept in vain.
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

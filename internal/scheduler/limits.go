package scheduler

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// withinLimits reports whether b's user and queues may have what it asks for.
// If not, it puts b out of sight until they may.
func (s *Scheduler) withinLimits(b *bid) bool {
	t := b.claim.tenant
	if s.overUserLimit(t, &nothing) {
		t.account.capped.push(&t.capped, t)
		t.relist()
		s.refreshAccount(t.account)
		return false
	}
	if b.ask.gang && s.gangOverUserLimit(b) {
		s.park(b, &t.account.parked)
		return false
	}
	need := b.ask.total()
	if a := s.overMax(t.account, &need); a != nil {
		s.block(a, b, &need)
		return false
	}
	return true
}

var nothing resource.Vector

// overMax returns the lowest account at or above a whose maximum has no room for need, or nil.
func (s *Scheduler) overMax(a *account, need *resource.Vector) *account {
	for ; a != nil; a = a.parent {
		for i, amount := range need[:s.width] {
			if amount > 0 && a.books[used].sum[i]+amount > a.ceiling[i] {
				return a
			}
		}
	}
	return nil
}

func (s *Scheduler) block(a *account, b *bid, need *resource.Vector) {
	room := a.ceiling.Sub(a.books[used].sum)
	fitting := s.fitting(&room)
	most := a.ceiling.Sub(a.books[masters].sum)
	if b.ask.master {
		most = most.Add(b.ask.size)
	}
	switch {
	case fitting.meets(s.sizes.known) && s.fits(need, &most) && s.mayDrain(a, b.ask):
		// Smaller requests would keep the queue at its maximum for ever, so it drains for b.
		a.blocked, b.stalls, b.wakeAt = anySize, a, b.ask.drainEnd
		s.park(b, &a.parked)
	case b.ask.gang || b.ask.bit == oddSize:
		s.park(b, &a.parked)
	default:
		a.blocked = a.blocked.or(s.sizes.known.minus(fitting))
		s.refreshAccount(a)
	}
}

// unblock lets a's bids be tried again. The caller refreshes a.
func (s *Scheduler) unblock(a *account) {
	a.blocked = sizeSet{}
	for b := range a.parked.all {
		s.wake(b)
	}
}

// roomUnderMax returns how much more a and the queues above it may take.
func (a *account) roomUnderMax() resource.Vector {
	room := noLimit
	for ; a != nil; a = a.parent {
		room = room.Min(a.max.Sub(a.books[used].sum))
	}
	return room
}

// overUserLimit reports whether t, given extra, would be refused another
// container. As in Hadoop, a user may start one whenever they are not above
// their limit, and so may pass it by one container.
func (s *Scheduler) overUserLimit(t *tenant, extra *resource.Vector) bool {
	a := t.account
	if math.IsInf(a.policy.safeShare, 1) {
		return false
	}
	has := t.books[used].sum
	s.add(&has, extra, 1)
	if share, _ := a.partition.shares(&has); share < a.policy.safeShare && t.weight >= 1 {
		return false
	}
	limit, _ := s.userLimit(t, extra)
	// A limit of the whole partition is left for the nodes to enforce, so that room can be kept.
	return a.partition.less(&limit, &has) && a.partition.less(&limit, &a.partition.sized)
}

func (s *Scheduler) gangOverUserLimit(b *bid) bool {
	allButOne := b.ask.size.Times(b.ask.count - 1)
	return s.overUserLimit(b.claim.tenant, &allButOne)
}

// userLimit returns t's limit if it had extra too, and the setting that decides it.
// It rounds where Hadoop rounds, so that both settle on the same allocation.
func (s *Scheduler) userLimit(t *tenant, extra *resource.Vector) (resource.Vector, setting) {
	a := t.account
	p, step := a.partition, &s.cfg.MinAllocation

	// The users divide the guarantee or, once that is used up, what the queue has and one more.
	current := s.userBase(a)
	inUse := a.books[used].sum
	s.add(&inUse, extra, 1)
	if consumed := s.scale(p.sized, p.measure(inUse), step, roundUp); !p.less(&consumed, &current) {
		current = consumed
		s.add(&current, step, 1)
	}
	limit, key := s.scale(current, valueOr(a.queue.UserLimitPercent, 100)/100, &exactly, roundUp), keyUserPercent

	active := a.activeUsed
	s.add(&active, extra, 1)
	s.add(&active, step, 1)
	if equal := s.scale(active, ratio(1, a.activeWeight), &exactly, roundUp); p.less(&limit, &equal) {
		limit = equal
	}
	if most := s.userCeiling(a); !p.less(&limit, &most) {
		limit, key = most, keyUserFactor
	}
	return s.scale(s.scale(limit, 1, step, roundUp), t.weight, step, roundDown), key
}

func (s *Scheduler) userBase(a *account) resource.Vector {
	if a.partition.less(&a.guarantee, &s.cfg.MinAllocation) {
		return s.cfg.MinAllocation
	}
	return a.guarantee
}

func (s *Scheduler) userCeiling(a *account) resource.Vector {
	factor := valueOr(a.queue.UserLimitFactor, 1)
	if factor < 0 || a.guarantee.IsZero() {
		return s.scale(a.max, 1, &s.cfg.MinAllocation, roundDown)
	}
	return s.scale(s.userBase(a), factor, &exactly, roundDown)
}

// safeShare returns a floor under the user limit of a leaf, which spares most
// decisions the arithmetic. It is infinite where there is no user limit.
func (s *Scheduler) safeShare(a *account) float64 {
	if s.cfg.Policy != Capacity || a.partition.spare() {
		return math.Inf(1)
	}
	p := a.partition
	return min(p.measure(s.userBase(a))*valueOr(a.queue.UserLimitPercent, 100)/100, p.measure(s.userCeiling(a)))
}

// uncap lets the users back in whom a leaf's limit no longer stops. They are
// few, since each has a limit's worth of the queue.
func (s *Scheduler) uncap(leaf *account) {
	for t := range leaf.capped.all {
		if !s.overUserLimit(t, &nothing) {
			t.capped.leave()
			t.relist()
		}
	}
}

func (s *Scheduler) amShare(a *account) float64 {
	return valueOr(a.queue.on(a.partition.label).AMShare, valueOr(a.queue.AMShare, s.cfg.AMShare))
}

// amLimit returns how much of a leaf its masters may take.
func (s *Scheduler) amLimit(a *account) resource.Vector {
	share := s.amShare(a)
	if share < 0 {
		return noLimit
	}
	if s.cfg.Policy == Fair {
		base := s.fairShare(a)
		if base[resource.Memory] == 0 {
			base = a.max.Min(atLeastZero(a.partition.root.roomUnderMax()))
		}
		return s.compared(s.scale(base, share, &exactly, roundUp), a.policy.within == OrderDRF)
	}
	base := a.guarantee
	if reach := a.books[used].sum.Add(a.roomUnderMax()); a.partition.label == "" && s.fits(new(s.need(base)), &reach) {
		base = atLeastZero(reach)
	}
	return s.compared(s.scale(base, share, &s.cfg.MinAllocation, roundUp), !s.memoryOnly)
}

// userAMLimit returns how much of a leaf's AM limit the masters of one of so many users may take.
func (s *Scheduler) userAMLimit(t *tenant, users int) resource.Vector {
	a := t.account
	share := s.amShare(a)
	if s.cfg.Policy != Capacity || share < 0 {
		return noLimit
	}
	if factor := valueOr(a.queue.UserLimitFactor, 1); factor >= 0 {
		part := max(valueOr(a.queue.UserLimitPercent, 100)/100, 1/float64(max(users, 1)))
		share *= min(part*t.weight, 1) * factor
	}
	return s.compared(s.scale(a.guarantee, share, &s.cfg.MinAllocation, roundUp), !s.memoryOnly)
}

// contenders returns how many users want something of a leaf, be it only a master.
func (a *account) contenders() int {
	users := a.activeCount
	for t := range a.starters.all {
		if t.bidding == 0 {
			users++
		}
	}
	return users
}

// compared lifts a limit from everything but memory, unless all resources count.
func (s *Scheduler) compared(limit resource.Vector, all bool) resource.Vector {
	if !all {
		copy(limit[resource.VCores:], noLimit[:])
	}
	return limit
}

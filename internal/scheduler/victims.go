package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// fate is how far a container's preemption has gone.
type fate uint8

const (
	safe   fate = iota
	chosen      // and not yet told
	warned
	killed
)

// hope is what a search for victims depends on. One that failed is not repeated within a round.
type hope struct {
	need    resource.Vector
	modest  bool
	limit   *account
	sibling *account
	picky   *ask // if it rules nodes out
}

// maxPlans bounds how many nodes that would do are compared for one container.
const maxPlans = 32

// fund finds victims for count of a bid's containers, or for none, and reports which.
func (r *round) fund(pl plea, count int64) bool {
	b, k, t := pl.bid, pl.bid.ask, pl.bid.claim.tenant
	leaf, all := t.account, k.need.Times(count)
	after := leaf.books[promised].sum.Add(all)
	if pl.sibling == 0 && r.overMax(leaf, &after) == leaf || r.overUserLimit(t, new(t.books[promised].sum.Add(all).Sub(k.need))) {
		return false
	}
	if gatherer := r.p.gatherer; k.gang && gatherer != nil && gatherer != b && gatherer.funded() {
		return false
	}
	if r.limitFor(b) == nil && r.roomNow(b, count) >= count {
		return false // it waits for something other than room
	}
	pl.modest = r.measure(leaf.books[used].sum.Add(after)) <= leaf.due+1e-9
	var made []*hold
	before := r.taken
	for range count {
		pl.limit = r.limitFor(b)
		n, victims := r.bestPlan(pl)
		if n == nil {
			for _, h := range made {
				r.dropHold(h)
				r.spareNeedless(h.node)
			}
			r.taken = before
			return false
		}
		made = append(made, r.carryOut(pl, n, victims))
	}
	return true
}

// limitFor returns the lowest queue whose maximum would stop another of b's
// containers once the preemptions in flight are done, or nil.
func (r *round) limitFor(b *bid) *account {
	for a := b.claim.tenant.account; a != nil; a = a.parent {
		if !r.fits(&b.ask.need, new(a.roomToCome())) {
			return a
		}
	}
	return nil
}

func (a *account) roomToCome() resource.Vector {
	return a.ceiling.Sub(a.books[used].sum).Add(a.books[doomed].sum).Sub(a.books[promised].sum)
}

// roomToCome returns what n will have left once its victims have gone and its funded holds are granted.
func (n *node) roomToCome() resource.Vector {
	room := n.free
	for _, c := range n.victims {
		room = room.Add(c.Size)
	}
	for _, h := range n.holds {
		if h.funded && !h.ready {
			room = room.Sub(h.keeps)
		}
	}
	return room
}

// bestPlan returns the node where pl costs least, and its victims there: none
// if kills in flight will do, else no master, then the fewest, then the youngest.
func (r *round) bestPlan(pl plea) (best *node, victims []*container) {
	b, k := pl.bid, pl.bid.ask
	key := hope{need: k.need, modest: pl.modest, limit: pl.limit}
	if pl.sibling > 0 {
		key.sibling = b.claim.tenant.account
	}
	if k.strict || len(k.app.blacklist) > 0 {
		key.picky = k
	}
	if r.hopeless[key] {
		return nil, nil
	}
	seen, plans := map[*node]bool{}, 0
	try := func(n *node) {
		if seen[n] || n.Paused || !b.welcomes(n) {
			return
		}
		seen[n] = true
		if chosen, ok := r.plan(pl, n); ok {
			if plans++; best == nil || cost(chosen) < cost(victims) {
				best, victims = n, chosen
			}
		}
	}
	r.findSuspects()
	for n := range r.inFlight.all {
		if pl.limit == nil && n.in(r.p) && r.fits(&k.need, new(n.roomToCome())) && !n.Paused && b.welcomes(n) {
			return n, nil
		}
	}
	for _, c := range r.suspects {
		if best != nil && (cost(victims) <= 1 || plans >= maxPlans) {
			break
		}
		if r.mayTake(pl, c) {
			try(c.node)
		}
	}
	r.hopeless[key] = best == nil
	return best, victims
}

func cost(victims []*container) int {
	const masterCost = 1 << 20
	total := len(victims)
	for _, c := range victims {
		if c.Master {
			total += masterCost
		}
	}
	return total
}

func (r *round) findSuspects() {
	if !r.searched {
		r.searched = true
		for _, st := range r.p.pool.seats {
			for c := range st.node.containers.all {
				if leaf := c.claim.tenant.account; c.guest || r.cfg.Policy == Fair || r.has(&leaf.books) > leaf.due {
					r.suspects = append(r.suspects, c)
				}
			}
		}
		slices.SortFunc(r.suspects, compareVictims)
	}
	for len(r.suspects) > 0 && r.suspects[0].fate != safe {
		r.suspects = r.suspects[1:]
	}
}

// compareVictims puts masters last and guests first, and otherwise the youngest first.
func compareVictims(c, d *container) int {
	if c.Master != d.Master {
		return sign(c.Master)
	}
	if c.guest != d.guest {
		return sign(d.guest)
	}
	if byAge := d.Granted.Compare(c.Granted); byAge != 0 {
		return byAge
	}
	return cmp.Or(cmp.Compare(d.app.seq, c.app.seq), d.ID.Compare(c.ID))
}

// mayTake reports whether pl has a right to c. The loser is above its due, and
// either stays there or loses to a leaf that stays within its own. So the two
// never swap roles, and there is no cycle of kills.
func (r *round) mayTake(pl plea, c *container) bool {
	own, leaf := pl.bid.claim, c.claim.tenant.account
	switch {
	case c.fate != safe || c.app == own.app || pl.limit != nil && (c.guest || !pl.limit.queue.holds(leaf.queue)):
		return false
	case c.guest:
		return true
	case valueOr(leaf.queue.NoPreemption, false) || (leaf == own.tenant.account) != (pl.sibling > 0):
		return false
	case pl.sibling > 0:
		return c.app.priority <= own.app.priority && r.keeps(&c.claim.books, c.Size) >= pl.sibling-1e-9
	}
	floor := leaf.due
	if r.cfg.Policy == Capacity {
		floor = max(floor, r.measure(leaf.guarantee)*(1+r.cfg.Preemption.DeadZone))
	}
	return r.keeps(&leaf.books, nothing) > floor+1e-9 && (pl.modest || r.keeps(&leaf.books, c.Size) >= leaf.due-1e-9)
}

// keeps returns what is left to someone after the kills in flight and a further loss.
func (r *round) keeps(b *books, loss resource.Vector) float64 {
	return r.measure(b[used].sum.Sub(b[doomed].sum).Sub(loss))
}

// plan returns the victims that would make pl fit on n.
func (r *round) plan(pl plea, n *node) ([]*container, bool) {
	room := n.roomToCome()
	if pl.limit != nil {
		room = room.Min(pl.limit.roomToCome())
	}
	candidates := slices.SortedFunc(n.containers.all, compareVictims)
	need := &pl.bid.ask.need
	var victims []*container
	for !r.fits(need, &room) {
		// Take whichever covers the most of what is missing; a master only if nothing else helps.
		var best *container
		most := 0.0
		for _, c := range candidates {
			if c.Master && best != nil && !best.Master {
				break
			}
			if covers := r.covers(c, need, &room); covers > most && r.mayTake(pl, c) {
				best, most = c, covers
			}
		}
		if best == nil {
			break
		}
		r.setFate(best, chosen) // for now, so that mayTake counts it
		victims, room = append(victims, best), room.Add(best.Size)
	}
	ok := r.fits(need, &room)
	for _, c := range victims {
		r.setFate(c, safe)
	}
	// A later, larger victim may have made an earlier one needless.
	return slices.DeleteFunc(victims, func(c *container) bool {
		needless := r.fits(need, new(room.Sub(c.Size)))
		if needless {
			room = room.Sub(c.Size)
		}
		return needless
	}), ok
}

func (r *round) covers(c *container, need, room *resource.Vector) float64 {
	sum := 0.0
	for i, amount := range need[:r.width] {
		if missing := amount - room[i]; amount > 0 && missing > 0 {
			sum += float64(min(c.Size[i], missing)) / float64(missing)
		}
	}
	return sum
}

// carryOut dooms the victims, and keeps their room for the bid.
func (r *round) carryOut(pl plea, n *node, victims []*container) *hold {
	b := pl.bid
	for _, c := range victims {
		r.setFate(c, chosen)
		n.victims = append(n.victims, c)
		r.taken += r.measure(c.Size)
	}
	if len(victims) > 0 {
		r.inFlight.push(&n.inFlight, n)
	}
	if gatherer := r.p.gatherer; b.ask.gang && gatherer != nil && gatherer != b {
		r.dropHolds(gatherer)
	}
	if i := slices.IndexFunc(n.holds, func(h *hold) bool { return !h.ready && !h.funded }); i >= 0 {
		r.dropHold(n.holds[i])
	}
	h := &hold{bid: b, node: n, keeps: b.ask.need, funded: true, forLimit: pl.limit != nil}
	r.addHold(h)
	r.trimHolds(b)
	r.contest(n)
	return h
}

func (s *Scheduler) setFate(c *container, f fate) {
	if (c.fate == safe) != (f == safe) {
		s.post(c.claim, doomed, &c.Size, int64(sign(f != safe)))
	}
	c.fate = f
}

// contest has n's victims looked at before Schedule returns.
func (s *Scheduler) contest(n *node) {
	if n.inFlight.in != nil && n.contested.in == nil {
		s.contested.push(&n.contested, n)
	}
}

// spareNeedless lets off the victims on n whose room is no longer needed.
func (s *Scheduler) spareNeedless(n *node) {
	var wanted resource.Vector
	for _, h := range n.holds {
		if h.forLimit {
			return
		}
		if h.funded && !h.ready {
			wanted = wanted.Add(h.keeps)
		}
	}
	room := n.roomToCome().Add(wanted)
	for _, c := range slices.Backward(slices.SortedFunc(slices.Values(n.victims), compareVictims)) {
		if rest := room.Sub(c.Size); c.fate != killed && s.fits(&wanted, &rest) {
			if c.fate == warned {
				s.decisions = append(s.decisions, Decision{Spare, c.Container})
			}
			s.setFate(c, safe)
			c.warning.leave()
			n.victims, room = without(n.victims, c), rest
		}
	}
}

// tellVictims issues the warnings, reprieves and kills that are due.
func (s *Scheduler) tellVictims() {
	for n := range s.contested.all {
		n.contested.leave()
		s.spareNeedless(n)
		for _, c := range n.victims {
			if c.fate == chosen {
				c.fate, c.killAt = warned, s.now.Add(s.cfg.Preemption.WaitBeforeKill)
				s.warned.push(&c.warning, c)
				s.decisions = append(s.decisions, Decision{Warn, c.Container})
			}
		}
		if len(n.victims) == 0 {
			n.inFlight.leave()
		}
	}
	for s.due(s.nextKill()) {
		c := s.warned.head.owner
		c.warning.leave()
		c.fate = killed
		s.decisions = append(s.decisions, Decision{Preempt, c.Container})
	}
}

func (s *Scheduler) nextKill() time.Time {
	if s.warned.head == nil {
		return time.Time{}
	}
	return s.warned.head.owner.killAt
}

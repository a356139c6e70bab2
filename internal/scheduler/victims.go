package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// hope is what a search for victims depends on. Within a round, like searches go on from one another.
type hope struct {
	need    resource.Vector
	modest  bool
	native  bool
	limit   *account
	sibling *account
	picky   *ask // if it rules nodes out
}

// search says how many of the round's roomy nodes, and of its suspects, have been ruled out.
type search struct{ roomy, suspects int }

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
	if gatherer := r.p.gatherer; k.gang && (r.hopeless[hope{picky: k}] || gatherer != nil && gatherer != b && gatherer.funded()) {
		return false
	}
	if r.limitFor(b) == nil && r.roomNow(b, count) >= count {
		return false // it waits for something other than room
	}
	pl.modest = r.measure(leaf.books[used].sum.Add(after)) <= leaf.due+tolerance
	var made []*hold
	before := r.reclaimed
	for range count {
		pl.limit = r.limitFor(b)
		key := pl.hope()
		n, victims := r.bestPlan(pl, key)
		if n == nil {
			for _, h := range made {
				if slices.Contains(h.node.holds, h) {
					r.dropHold(h)
				}
				r.spareNeedless(h.node)
			}
			if len(made) > 0 {
				key = hope{picky: k} // it is only the whole gang that fails
				clear(r.searches)    // what they passed over is free to be taken again
			}
			r.reclaimed, r.hopeless[key] = before, true
			return false
		}
		made = append(made, r.carryOut(pl, n, victims))
	}
	return true
}

// limitFor returns the lowest queue whose maximum would stop another of b's
// containers once the preemptions in flight are done, or nil.
func (r *round) limitFor(b *bid) *account {
	for a := b.claim.leaf; a != nil; a = a.parent {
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

func (pl plea) hope() hope {
	k := pl.bid.ask
	key := hope{need: k.need, modest: pl.modest, native: k.app.nativeOnly, limit: pl.limit}
	if pl.sibling > 0 {
		key.sibling = pl.bid.claim.leaf
	}
	if k.strict || len(k.app.blacklist) > 0 {
		key.picky = k
	}
	return key
}

// bestPlan returns the node where pl costs least, and its victims there: none
// if kills in flight will do, else no master, then the fewest, then the youngest.
func (r *round) bestPlan(pl plea, key hope) (best *node, victims []*container) {
	b, k := pl.bid, pl.bid.ask
	left := r.searches[key]
	if left == nil {
		left = &search{}
		r.searches[key] = left
	}
	for ; pl.limit == nil && left.roomy < len(r.roomy); left.roomy++ {
		r.effort++
		if n := r.roomy[left.roomy]; n.inFlight.in != nil && !n.Paused && b.welcomes(n) && r.fits(&k.need, new(n.roomToCome())) {
			r.effort += len(n.containers)
			return n, nil
		}
	}
	if r.hopeless[key] {
		return nil, nil
	}
	suspects, seen, plans := r.suspectsWithin(key.sibling), map[*node]bool{}, 0
	for i := left.suspects; suspects.at(i) != nil; i++ {
		c := suspects.at(i)
		r.effort++
		if n := c.node; !seen[n] && !n.Paused && b.welcomes(n) && r.mayTake(pl, c) {
			seen[n] = true
			r.effort += len(n.containers)
			if chosen, ok := r.plan(pl, n); ok {
				if plans++; best == nil || cost(chosen) < cost(victims) {
					best, victims = n, chosen
				}
			}
		}
		if best == nil {
			left.suspects++
		} else if cost(victims) <= 1 || plans >= maxPlans {
			break
		}
	}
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

// mayTake reports whether pl has a right to c. The loser is above its due, and
// either stays there or loses to a leaf that stays within its own. So the two
// never swap roles, and there is no cycle of kills.
func (r *round) mayTake(pl plea, c *container) bool {
	own, leaf := pl.bid.claim, c.claim.leaf
	switch {
	case c.fate != safe || c.app == own.app || pl.limit != nil && (c.guest || !pl.limit.queue.holds(leaf.queue)):
		return false
	case c.guest:
		return true
	case valueOr(leaf.queue.NoPreemption, false) || (leaf == own.leaf) != (pl.sibling > 0):
		return false
	case pl.sibling > 0:
		return c.app.priority <= own.app.priority && r.keeps(&c.claim.books, c.Size) >= pl.sibling-tolerance
	}
	return r.keeps(&leaf.books, nothing) > r.floor(leaf) && (pl.modest || r.keeps(&leaf.books, c.Size) >= leaf.due-tolerance)
}

// floor returns the share up to which a leaf is left alone.
func (r *round) floor(leaf *account) float64 {
	if r.cfg.Policy == Capacity {
		return max(leaf.due, r.measure(leaf.guarantee)*(1+r.cfg.Preemption.DeadZone)) + tolerance
	}
	return leaf.due + tolerance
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
	candidates := r.byChoice(n.containers)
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
		r.reclaimed += r.measure(c.Size)
	}
	if len(victims) > 0 {
		r.inFlight.push(&n.inFlight, n)
		r.roomy = append(r.roomy, n)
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

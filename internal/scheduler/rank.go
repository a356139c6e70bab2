package scheduler

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// standing is what ranking a queue needs of its configuration and share, kept
// beside its entry so that a decision touches little memory.
type standing struct {
	among, within Order // its parent's order, and its own
	sizeBased     bool
	priority      int32
	weight        float64
	guarantee     float64 // as a dominant share
	safeShare     float64 // a user of weight 1 with no more than this is within the user limit
	seq           int64
}

// refresh brings every order from c up to the root into line with the books.
func (s *Scheduler) refresh(c *claim) {
	s.relist(c)
	leaf := c.leaf
	if leaf.capped.len > 0 {
		s.uncap(leaf)
	}
	s.refreshAccount(leaf)
}

func (s *Scheduler) relist(c *claim) {
	if wants := c.bids.wants; wants.empty() {
		c.tenant.claims.remove(&c.entry)
	} else {
		c.tenant.claims.set(&c.entry, s.rankClaim(c), wants)
	}
	c.tenant.relist()
}

// relist ranks a user by their first application.
func (t *tenant) relist() {
	if first := t.claims.seek(nil, anySize); first != nil && t.capped.in == nil {
		t.account.tenants.set(&t.entry, first.rank, t.claims.wants)
	} else {
		t.account.tenants.remove(&t.entry)
	}
}

func (s *Scheduler) refreshAccount(a *account) {
	for ; a.parent != nil; a = a.parent {
		s.relistAccount(a)
	}
	s.dirty = true
}

func (s *Scheduler) relistAccount(a *account) {
	if wants := a.wants(); wants.empty() {
		a.parent.children.remove(&a.entry)
	} else {
		a.parent.children.set(&a.entry, s.rankAccount(a), wants)
	}
}

// wants returns the sizes that a would take if they had room.
func (a *account) wants() sizeSet { return a.children.wants.or(a.tenants.wants).minus(a.blocked) }

// reopen forgets what was known to be blocked at and below a, and ranks
// everything there afresh. It follows a change of shares.
func (s *Scheduler) reopen(a *account) {
	s.reopenBelow(a)
	s.refreshAccount(a)
}

func (s *Scheduler) reopenBelow(a *account) {
	s.unblock(a)
	for _, q := range a.queue.children {
		child := q.accounts[a.partition.index]
		s.reopenBelow(child)
		s.relistAccount(child)
	}
	if a.policy.within == OrderDRF {
		for app := range a.queue.apps.all {
			if c := app.findClaim(a.partition); c != nil {
				s.relist(c)
			}
		}
	}
	for t := range a.capped.all {
		t.capped.leave()
		t.relist()
	}
	s.reconsider(a)
}

// pick returns the first bid, in the policy's order, that wants one of sizes.
func (p *partition) pick(sizes sizeSet) *bid {
	a := p.root
	if !a.children.wants.meets(sizes) {
		return nil
	}
	for !a.children.empty() {
		a = a.children.first(sizes)
		sizes = sizes.minus(a.blocked)
	}
	// A user ranks as their first application, which may not be their first that fits.
	var best *slot[claim]
	for t := a.tenants.seek(nil, sizes); t != nil && (best == nil || t.rank.before(&best.rank)); t = a.tenants.seek(&t.rank, sizes) {
		if c := t.owner.claims.seek(nil, sizes); best == nil || c.rank.before(&best.rank) {
			best = c
		}
	}
	return best.owner.bids.first(sizes)
}

// ahead reports whether b comes before another bid of its partition, in or out of the line.
func (s *Scheduler) ahead(b, other *bid) bool {
	if b.claim == other.claim {
		return b.ask.turn.before(&other.ask.turn)
	}
	own, rival := b.claim.leaf, other.claim.leaf
	if own == rival {
		return new(s.rankClaim(b.claim)).before(new(s.rankClaim(other.claim)))
	}
	for !own.parent.queue.holds(rival.queue) {
		own = own.parent
	}
	for rival.parent != own.parent {
		rival = rival.parent
	}
	return new(s.rankAccount(own)).before(new(s.rankAccount(rival)))
}

// taken returns what counts against a share: room that is kept counts as if it were in use.
func (s *Scheduler) taken(b *books) resource.Vector {
	v := b[used].sum
	s.add(&v, &b[held].sum, 1)
	return v
}

func (s *Scheduler) rankClaim(c *claim) rank {
	r, leaf := c.app.turn(), c.leaf
	switch leaf.policy.within {
	case OrderFair:
		r.load = float64(c.books[used].sum[resource.Memory] + c.books[held].sum[resource.Memory])
	case OrderDRF:
		taken := s.taken(&c.books)
		r.load, r.tie = leaf.partition.shares(&taken)
	default:
		return r
	}
	if leaf.policy.sizeBased {
		demandMB := c.books[used].sum[resource.Memory] + c.books[pending].sum[resource.Memory]
		r.load = ratio(r.load, math.Log2(float64(1+max(demandMB, 0))))
	}
	return r
}

func (s *Scheduler) rankAccount(a *account) rank {
	taken := s.taken(&a.books)
	if s.cfg.Policy == Fair {
		return a.rankByWeight(&taken)
	}
	return a.rankByUtilization(&taken)
}

// rankByUtilization puts first the queue that uses the least of its guarantee,
// and last those that have none. Priority, where it counts, orders the queues
// that are on the same side of their guarantees.
func (a *account) rankByUtilization(taken *resource.Vector) rank {
	const overGuarantee, noGuarantee = 1 << 33, 1 << 34
	r := rank{tie: -a.policy.guarantee, seq: a.policy.seq}
	r.load, _ = a.partition.shares(taken)
	if a.policy.guarantee > 0 {
		r.load /= a.policy.guarantee
	} else {
		r.class = noGuarantee
	}
	if a.policy.among == OrderPriority {
		r.class -= int64(a.policy.priority)
		if r.load >= 1-tolerance {
			r.class += overGuarantee
		}
	}
	return r
}

// rankByWeight puts first the queues that are below their minimum, the
// furthest below first, and then the one that has the least for its weight.
func (a *account) rankByWeight(taken *resource.Vector) rank {
	const needy, weighted, weightless = 0, 1, 2
	r := rank{class: weighted, load: float64(taken[resource.Memory]), seq: a.policy.seq}
	if a.policy.among == OrderDRF {
		r.load, r.tie = a.partition.shares(taken)
	}
	if a.policy.guarantee > 0 {
		i := resource.Memory
		floor := min(a.guarantee[i], a.books[used].sum[i]+a.books[pending].sum[i])
		if a.policy.among == OrderDRF {
			i = a.partition.dominant(taken)
			floor = a.guarantee[i]
		}
		if taken[i] < floor {
			return rank{class: needy, load: float64(taken[i]) / float64(floor), seq: r.seq}
		}
	}
	if a.policy.weight > 0 {
		r.load, r.tie = r.load/a.policy.weight, r.tie/a.policy.weight
	} else {
		r.class = weightless
	}
	return r
}

// dominant returns the resource of which v takes the largest share.
func (p *partition) dominant(v *resource.Vector) int {
	best := resource.Memory
	for i, amount := range v {
		if float64(amount)*p.perUnit[i] > float64(v[best])*p.perUnit[best] {
			best = i
		}
	}
	return best
}

package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// preemption is the part of the [Scheduler] that takes containers back. It
// works in rounds, since it looks at whole queues and is slow to act anyway.
type preemption struct {
	roundAt   time.Time
	underway  map[*partition]*progress // nil between rounds
	inFlight  list[node]               // nodes with victims
	contested list[node]               // those whose victims may need to be told something
	warned    list[container]          // in the order in which they are to be killed
}

// progress is what a round has done in one partition.
type progress struct {
	reclaimed float64 // the share of the partition that it has doomed
	roomy     []*node // nodes with kills in flight, which may free more than is spoken for
	searches  map[hope]*search
	hopeless  map[hope]bool // the searches that have come to nothing
}

// Nothing else is decided while a round runs, so a long one is cut into slices.
const (
	sliceEffort = 16_000 // containers and nodes looked at, after which no further search begins
	slicePause  = 10 * time.Millisecond
)

// starvation is what preemption knows of a queue.
type starvation struct {
	due                           float64         // its rightful share in this round, as measured by the round
	demand                        resource.Vector // in this round
	belowMinSince, belowFairSince time.Time
}

func (s *Scheduler) planRound() {
	if cfg := &s.cfg.Preemption; cfg.Enabled && s.cfg.Policy != FIFO && s.roundAt.IsZero() {
		s.roundAt = s.now.Add(cfg.Interval)
	}
}

// preempt runs one slice of a round.
func (s *Scheduler) preempt() {
	underway, effort := s.underway, 0
	s.roundAt, s.underway = time.Time{}, nil
	if !s.cfg.Preemption.Enabled {
		return
	}
	if underway == nil {
		underway = map[*partition]*progress{}
	}
	for _, p := range s.partitions {
		if p.spare() || len(p.pool.nodes) == 0 {
			continue
		}
		if underway[p] == nil {
			underway[p] = &progress{roomy: slices.Collect(s.inFlight.all), searches: map[hope]*search{}, hopeless: map[hope]bool{}}
		}
		r := round{Scheduler: s, progress: underway[p], p: p, effort: effort, suspects: map[*account]*lineup{}}
		for _, left := range r.searches {
			left.suspects = 0 // containers have come and gone since the last slice
		}
		r.run()
		effort = r.effort
	}
	if effort >= sliceEffort {
		s.roundAt, s.underway = s.now.Add(slicePause), underway
	}
}

// round is one slice's look at one partition.
type round struct {
	*Scheduler
	*progress
	p        *partition
	leaves   []*account
	suspects map[*account]*lineup // by the leaf that a case lies within; nil for a case between leaves
	effort   int
}

// plea is a starved bid's case against others.
type plea struct {
	bid *bid
	// sibling is set when the case is against the other applications in its
	// leaf. It is each one's part of the leaf's fair share.
	sibling float64
	// modest says that its leaf stays within its due even with the new container.
	modest bool
	limit  *account // the queue above it whose maximum it needs room under, if any
}

func (r *round) run() {
	if r.cfg.Policy == Capacity {
		r.countDemand(r.p.root)
	}
	r.entitle(r.p.root, r.p.root.max)
	type hunger struct {
		leaf   *account
		target float64
	}
	var starved []hunger
	for _, leaf := range r.leaves {
		if target := r.target(leaf); leaf.books[pending].count > 0 && r.has(&leaf.books) < target {
			starved = append(starved, hunger{leaf, target})
		}
	}
	slices.SortStableFunc(starved, func(a, b hunger) int {
		return cmp.Compare(r.has(&a.leaf.books)/a.target, r.has(&b.leaf.books)/b.target)
	})
	busy := r.cfg.Policy != Fair || r.utilization() > r.cfg.Preemption.Utilization
	for _, h := range starved {
		if !busy || r.spent() || r.suspectsWithin(nil).at(0) == nil {
			break
		}
		for _, c := range r.claimsOf(h.leaf) {
			r.feed(c, 0, func() bool { return r.has(&h.leaf.books) < h.target })
		}
	}
	if r.cfg.Policy == Fair {
		for _, leaf := range r.leaves {
			r.balance(leaf, busy)
		}
	}
}

func (r *round) utilization() float64 {
	var free resource.Vector
	for _, n := range r.p.pool.nodes {
		r.add(&free, &n.free, 1)
	}
	return r.p.measure(r.p.capacity.Sub(free))
}

// measure reduces a vector to the one number by which this round compares queues.
func (r *round) measure(v resource.Vector) float64 {
	if r.cfg.Policy == Fair && r.root.Order != OrderDRF {
		v = resource.Of(v[resource.Memory], 0)
	}
	return r.p.measure(v)
}

// has returns what someone will have once the preemptions in flight are done.
func (r *round) has(b *books) float64 {
	return r.measure(b[used].sum.Sub(b[doomed].sum).Add(b[promised].sum))
}

// entitle finds the leaves below a and what is due to each: its fair share or,
// under Capacity, its guarantee and a like part of what others do not want.
func (r *round) entitle(a *account, share resource.Vector) {
	if a.queue.leaf {
		a.due, r.leaves = r.measure(share), append(r.leaves, a)
		return
	}
	if r.cfg.Policy == Fair {
		for _, q := range a.queue.children {
			child := q.accounts[r.p.index]
			r.entitle(child, r.fairShare(child))
		}
		return
	}
	shares := r.divide(a, share, func(child *account, i int) portion {
		p := r.steadyPortion(child, i)
		p.most = min(p.most, float64(child.demand[i]))
		p.least = min(float64(child.guarantee[i]), p.most)
		return p
	})
	for j, q := range a.queue.children {
		r.entitle(q.accounts[r.p.index], shares[j])
	}
}

// countDemand returns what a has and could take, given room: not what its users' limits forbid.
func (r *round) countDemand(a *account) resource.Vector {
	var sum resource.Vector
	for _, q := range a.queue.children {
		sum = sum.Add(r.countDemand(q.accounts[r.p.index]))
	}
	for _, t := range a.byUser {
		wanted := t.books[used].sum
		if t.bidding > 0 {
			wanted = wanted.Add(t.books[pending].sum)
		}
		most := r.compared(r.scale(r.userCeiling(a), t.weight, &exactly, roundUp), !r.memoryOnly)
		sum = sum.Add(wanted.Min(most.Max(t.books[used].sum)))
	}
	a.demand = sum.Min(a.max)
	return a.demand
}

// target returns the share up to which a leaf may have others preempted now.
func (r *round) target(leaf *account) float64 {
	if r.cfg.Policy != Fair {
		return leaf.due
	}
	q, target := leaf.queue, 0.0
	if least := min(r.measure(leaf.guarantee), leaf.due); r.starves(&leaf.belowMinSince, &leaf.books, least, q.MinShareTimeout) {
		target = least
	}
	if part := leaf.due * valueOr(q.FairShareThreshold, 0.5); r.starves(&leaf.belowFairSince, &leaf.books, part, q.FairShareTimeout) {
		target = max(target, part)
	}
	return target
}

// starves keeps the time since which someone has wanted more while below a
// share, and reports whether that has lasted for timeout.
func (r *round) starves(since *time.Time, b *books, share float64, timeout *time.Duration) bool {
	if timeout == nil || b[pending].count == 0 || r.measure(b[used].sum) >= share {
		*since = time.Time{}
		return false
	}
	if since.IsZero() {
		*since = r.now
	}
	if r.now.Sub(*since) < *timeout {
		r.roundAt = earliest(r.roundAt, since.Add(*timeout))
		return false
	}
	return true
}

// balance lets an application that is starved within a Fair leaf take from the others there.
func (r *round) balance(leaf *account, busy bool) {
	q := leaf.queue
	if q.Order == OrderFIFO || q.FairShareTimeout == nil || q.running == 0 {
		return
	}
	share := leaf.due / float64(q.running)
	target := share * valueOr(q.FairShareThreshold, 0.5)
	for _, c := range r.claimsOf(leaf) {
		if r.starves(&c.starvedSince, &c.books, target, q.FairShareTimeout) && busy {
			r.feed(c, share, func() bool { return r.has(&c.books) < target })
		}
	}
}

// claimsOf returns a leaf's claims that want more, or lately did, in the policy's order.
func (r *round) claimsOf(leaf *account) []*claim {
	var claims []*claim
	for a := range leaf.queue.apps.all {
		if c := a.findClaim(r.p); c != nil && a.admitted && (c.books[pending].count > 0 || !c.starvedSince.IsZero()) {
			claims = append(claims, c)
		}
	}
	slices.SortFunc(claims, func(c, d *claim) int { return new(r.rankClaim(c)).compare(r.rankClaim(d)) })
	return claims
}

// feed makes room for c's asks for as long as it is hungry.
func (r *round) feed(c *claim, sibling float64, hungry func() bool) {
	if c.books[pending].count == 0 || r.spent() || !hungry() {
		return
	}
	for _, k := range c.app.sortedAsks() {
		b := &k.bid
		if b.claim != c || !b.bidding || k.grows != nil {
			continue
		}
		for unfunded := b.unfunded(); unfunded > 0 && hungry() && !r.spent(); unfunded -= k.members() {
			if !r.fund(plea{bid: b, sibling: sibling}, min(unfunded, k.members())) {
				break
			}
		}
	}
}

// unfunded returns for how many containers b has neither room nor victims.
func (b *bid) unfunded() int64 {
	n := b.ask.count - int64(len(b.ready))
	for _, h := range b.holds {
		if h.funded {
			n--
		}
	}
	return n
}

// spent reports whether the round has taken all that one round may, or this slice of it is over.
func (r *round) spent() bool {
	most := r.cfg.Preemption.PerRound
	return r.effort >= sliceEffort || r.cfg.Policy == Capacity && r.reclaimed > 0 && r.reclaimed >= most-tolerance
}

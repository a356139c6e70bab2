package scheduler

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// column is one kind of amount in the books.
type column uint8

const (
	used     column = iota // containers
	pending                // what is asked for
	held                   // the part of pending for which room is kept
	promised               // the part of held that preemption is freeing
	doomed                 // the part of used that is being preempted
	masters                // masters that the AM limits have let in, running or not
	columns
)

// books are kept alike for a claim, its tenant and every account above them.
type books [columns]struct {
	count int64
	sum   resource.Vector
}

// account is a queue's standing in one partition.
type account struct {
	entry     entry[account]
	children  order[account]
	tenants   order[tenant]
	blocked   sizeSet   // sizes known not to fit under its maximum, until a container ends
	parked    list[bid] // bids that its limits stop, and that blocked cannot stand for
	parent    *account
	queue     *queue
	partition *partition
	policy    standing
	books     books

	guarantee, max resource.Vector
	ceiling        resource.Vector // max, or unlimited where the partition itself is the limit
	exact          [resource.MaxTypes]float64
	fraction       float64 // of the partition's memory that is guaranteed, known even with no nodes
	maxFraction    float64
	fair           resource.Vector
	fairEpoch      int64 // of its children's fair shares

	// For a leaf.
	byUser       map[string]*tenant
	capped       list[tenant] // those at their user limit
	activeWeight float64      // of the tenants that want more
	activeCount  int
	activeUsed   resource.Vector
	starters     list[tenant] // those with applications that wait for the AM limits
	starting     link[account]
	reconsidered link[account]
	starvation
}

// tenant is a user's standing in a leaf's account.
type tenant struct {
	entry   entry[tenant]
	claims  order[claim]
	account *account
	bidding int // its bids that the AM limits have let in
	capped  link[tenant]
	books   books

	name       string
	weight     float64
	claimCount int
	waiting    order[app] // for the AM limits, by the size of their masters
	starter    link[tenant]
	// In the default partition, where every application has a claim.
	live, admitted int
}

// claim is an application's standing in one partition.
type claim struct {
	entry  entry[claim]
	bids   order[bid]
	app    *app
	tenant *tenant
	leaf   *account // the tenant's
	books  books

	starvedSince time.Time // of its part of the leaf's fair share
}

// account returns q's account in p. Accounts are opened in the order of the partitions.
func (q *queue) account(p *partition) *account {
	if p.index == len(q.accounts) {
		a := &account{queue: q, partition: p}
		a.entry.owner = a
		if q.parent != nil {
			a.parent = q.parent.accounts[p.index]
		}
		q.accounts = append(q.accounts, a)
	}
	return q.accounts[p.index]
}

func (a *app) findClaim(p *partition) *claim {
	for _, c := range a.claims {
		if c.leaf.partition == p {
			return c
		}
	}
	return nil
}

// claim returns a's claim in p, and opens it if need be.
func (a *app) claim(p *partition) *claim {
	if c := a.findClaim(p); c != nil {
		return c
	}
	leaf := a.queue.accounts[p.index]
	t := leaf.byUser[a.user.name]
	if t == nil {
		t = &tenant{account: leaf, name: a.user.name, weight: 1}
		t.entry.owner = t
		if weight, ok := a.queue.UserWeights[t.name]; ok {
			t.weight = weight
		}
		if leaf.byUser == nil {
			leaf.byUser = map[string]*tenant{}
		}
		leaf.byUser[t.name] = t
	}
	t.claimCount++
	c := &claim{app: a, tenant: t, leaf: leaf}
	c.entry.owner = c
	a.claims = append(a.claims, c)
	return c
}

// closeClaims needs their books to be empty.
func (a *app) closeClaims() {
	for _, c := range a.claims {
		t := c.tenant
		if t.claimCount--; t.claimCount == 0 {
			t.capped.leave()
			delete(t.account.byUser, t.name)
		}
	}
	a.claims = a.claims[:0]
}

// post enters count containers of a size in c's books and all those above.
// The caller refreshes c once it has made all its changes.
func (s *Scheduler) post(c *claim, col column, size *resource.Vector, count int64) {
	t := c.tenant
	c.books[col].count += count
	s.add(&c.books[col].sum, size, count)
	t.books[col].count += count
	s.add(&t.books[col].sum, size, count)
	for a := c.leaf; a != nil; a = a.parent {
		a.books[col].count += count
		s.add(&a.books[col].sum, size, count)
	}
	if col == used && t.bidding > 0 {
		s.add(&t.account.activeUsed, size, count)
	}
}

// countBid keeps track of which users want more, since only they divide a leaf.
func (s *Scheduler) countBid(t *tenant, delta int) {
	was := t.bidding > 0
	t.bidding += delta
	if was == (t.bidding > 0) {
		return
	}
	a := t.account
	a.activeCount += delta
	a.activeWeight += float64(delta) * t.weight
	if a.activeCount == 0 {
		a.activeWeight = 0 // so that rounding errors do not add up
	}
	s.add(&a.activeUsed, &t.books[used].sum, int64(delta))
}

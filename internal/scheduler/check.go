package scheduler

import (
	"errors"
	"fmt"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Check audits the scheduler: the books balance, the indexes agree with them,
// and no grant took a node or a queue past its limit. It takes time in
// proportion to everything that the scheduler holds, and changes nothing.
func (s *Scheduler) Check() error {
	c := audit{Scheduler: s, books: map[*books]*books{}, bidding: map[*tenant]int{}, gates: map[*gate]int{}, sizeUse: map[int]int{}, refs: map[*place]int{}}
	c.require(s.overdraft == nil, "%v", s.overdraft)
	for a := range s.appList.all {
		c.app(a)
	}
	onNodes := 0
	for n := range s.nodeList.all {
		c.node(n)
		onNodes += len(n.containers)
	}
	c.require(onNodes == s.Totals().Containers && onNodes == s.containers.len, "nodes hold %d containers, and the books %d", onNodes, s.Totals().Containers)
	c.require(s.appList.len == len(s.apps) && s.nodeList.len == len(s.nodes), "the lists and the maps of applications or nodes differ")
	c.require(len(c.refs) == len(s.places), "%d places are kept, and %d are named", len(s.places), len(c.refs))
	for _, p := range s.partitions {
		c.account(p.root)
		c.pool(p)
		c.require(p.holders.sound(), "the order of holders is broken")
	}
	c.require(s.alarms.sound(), "the order of alarms is broken")
	for slot, size := range s.sizes.sizes {
		c.require(size.asks == c.sizeUse[slot], "size [%v] counts %d asks, and has %d", size.need, size.asks, c.sizeUse[slot])
	}
	for pl, refs := range c.refs {
		c.require(pl.refs == refs, "place %q counts %d uses, and has %d", pl.name, pl.refs, refs)
	}
	for _, u := range s.users {
		c.require(u.running == c.gates[&u.gate], "user %q miscounts their running applications", u.name)
	}
	return errors.Join(c.faults...)
}

// witness records a grant that breaks a limit. Check could not tell it later
// from a limit that was lowered, or a container that was adopted.
func (s *Scheduler) witness(b *bid, n *node) {
	if !s.fits(&b.ask.need, &n.free) || n.Paused {
		s.overdraft = fmt.Errorf("node %s was given [%v] with [%v] free", n.ID, b.ask.size, n.free)
	} else if a := s.overMax(b.claim.leaf, &b.ask.need); a != nil {
		s.overdraft = fmt.Errorf("queue %s was taken past its maximum of [%v]", a.queue.path, a.max)
	}
}

// audit works everything out afresh from the containers, asks and holds.
type audit struct {
	*Scheduler
	books   map[*books]*books // what each should say
	bidding map[*tenant]int
	gates   map[*gate]int
	sizeUse map[int]int
	refs    map[*place]int
	faults  []error
}

func (c *audit) require(ok bool, format string, args ...any) {
	const maxFaults = 20
	if !ok && len(c.faults) < maxFaults {
		c.faults = append(c.faults, fmt.Errorf(format, args...))
	}
}

func (c *audit) expected(b *books) *books {
	if c.books[b] == nil {
		c.books[b] = &books{}
	}
	return c.books[b]
}

func (c *audit) enter(cl *claim, col column, size resource.Vector, count int64) {
	enter := func(b *books) {
		total := &c.expected(b)[col]
		total.count, total.sum = total.count+count, total.sum.Add(size.Times(count))
	}
	enter(&cl.books)
	enter(&cl.tenant.books)
	for a := cl.tenant.account; a != nil; a = a.parent {
		enter(&a.books)
	}
}

func (c *audit) app(a *app) {
	c.require(c.leaf(a.queue.path) == a.queue, "%s is in a queue that is gone", a.id)
	c.require(!a.ended || a.containers.len > 0 && len(a.asks) == 0 && !a.running, "%s has ended, and is not forgotten", a.id)
	for ct := range a.containers.all {
		c.require(c.containers.find(ct.ID) == ct && c.nodes[ct.Node] == ct.node, "%s is not indexed", ct.ID)
		c.enter(ct.claim, used, ct.Size, 1)
		if ct.fate != safe {
			c.enter(ct.claim, doomed, ct.Size, 1)
		}
	}
	if a.charged != nil {
		c.enter(a.charged, masters, a.charge, 1)
	}
	if a.running {
		for g := range a.gates {
			c.gates[g]++
		}
	}
	rows := 0
	for _, k := range a.sortedAsks() {
		rows += 1 + len(k.hosts.all) + len(k.racks.all)
		c.ask(k)
	}
	c.require(rows == a.rows, "%s counts %d rows, and has %d", a.id, a.rows, rows)
	for _, cl := range a.claims {
		c.require(cl.books == *c.expected(&cl.books), "the books of %s do not balance", a.id)
		c.require(cl.bids.sound() && cl.entry.wants == cl.bids.wants && (cl.entry.wants.empty() || cl.entry.rank == c.rankClaim(cl)),
			"%s is out of order", a.id)
	}
}

func (c *audit) ask(k *ask) {
	for _, rs := range [...]*rows{&k.hosts, &k.racks} {
		for _, r := range rs.all {
			c.refs[r.place]++
		}
	}
	c.require(k.listed() == (k.count > 0), "an ask of %s is not on the books", k.app.id)
	if !k.listed() {
		return
	}
	c.sizeUse[k.slot]++
	c.enter(k.bid.claim, pending, k.size, k.count)
	for _, b := range [...]*bid{&k.bid, k.guest} {
		if b == nil {
			continue
		}
		if b.bidding {
			c.bidding[b.claim.tenant]++
		}
		c.require(b.entry.wants.empty() != (b.bidding && !b.parked && b.kept() < k.count), "a bid of %s is not where it belongs", k.app.id)
		c.require(b.kept() <= k.count, "%s keeps more room than it asks for", k.app.id)
		c.require(!k.gang || b.kept() == 0 || b.partition().gatherer == b, "two gangs keep room, one of them of %s", k.app.id)
	}
	for _, holds := range [...][]*hold{k.bid.holds, k.bid.ready} {
		for _, h := range holds {
			c.enter(k.bid.claim, held, k.size, 1)
			if h.funded {
				c.enter(k.bid.claim, promised, k.size, 1)
			}
		}
	}
}

func (c *audit) node(n *node) {
	free, open := n.Capacity, resource.Vector{}
	for _, ct := range n.containers {
		free = free.Sub(ct.Size)
	}
	for _, h := range n.holds {
		if h.ready {
			free = free.Sub(h.bid.ask.size)
		} else {
			open = open.Sub(h.keeps)
		}
	}
	c.require(n.free == free && n.open == open.Add(free), "node %s has [%v] free, and the books say [%v]", n.ID, free, n.free)
	for _, st := range n.seats {
		c.require(st.pool.nodes[st.slot] == n && *st.pool.leaf(st.slot) == c.cellOf(n), "node %s is indexed wrongly", n.ID)
	}
	for _, pl := range [...]*place{n.self, n.host, n.rack} {
		c.refs[pl]++
	}
}

func (c *audit) pool(p *partition) {
	var capacity resource.Vector
	for _, n := range p.pool.nodes {
		capacity = capacity.Add(n.Capacity)
	}
	c.require(capacity == p.capacity && (capacity == p.sized || p.changes > 0), "partition %q miscounts its capacity", p.label)
	for level := 1; level < len(p.pool.cells)/2; level *= fanOut {
		for i := level; i < 2*level; i++ {
			c.require(p.pool.cells[i] == p.pool.sum(i), "the index of partition %q is broken", p.label)
		}
	}
}

func (c *audit) account(a *account) {
	q := a.queue
	c.require(a.books == *c.expected(&a.books), "the books of queue %s do not balance", q.path)
	c.require(q.running == c.gates[&q.gate], "queue %s miscounts its running applications", q.path)
	c.require(a.children.sound() && a.tenants.sound(), "the order within queue %s is broken", q.path)
	if a.parent != nil {
		c.require(a.entry.wants == a.wants() && (a.entry.wants.empty() || a.entry.rank == c.rankAccount(a)), "queue %s is out of order", q.path)
	}
	var active resource.Vector
	for _, t := range a.byUser {
		c.require(t.books == *c.expected(&t.books) && t.bidding == c.bidding[t], "the books of user %q in queue %s do not balance", t.name, q.path)
		c.require(t.claims.sound() && (t.entry.wants == t.claims.wants || t.capped.in != nil), "user %q in queue %s is out of order", t.name, q.path)
		if t.bidding > 0 {
			active = active.Add(t.books[used].sum)
		}
	}
	c.require(active == a.activeUsed, "queue %s miscounts what its active users have", q.path)
	for _, child := range q.children {
		c.account(child.accounts[a.partition.index])
	}
}

// sound reports whether o is sorted and summed up right.
func (o *order[T]) sound() bool {
	var sum sizeSet
	for i := range o.slots {
		s := &o.slots[i]
		if i > 0 && !o.slots[i-1].rank.before(&s.rank) {
			return false
		}
		if b := s.branch; b != nil && (b.empty() || b.wants != s.wants || b.slots[0].rank.before(&s.rank) || !b.sound()) {
			return false
		}
		sum = sum.or(s.wants)
	}
	return sum == o.wants
}

package scheduler

import (
	"iter"
	"slices"
)

// rank is a place in an order. Lower goes first, field by field; seq makes it unique.
type rank struct {
	class     int64
	load, tie float64
	seq       int64
}

func (r *rank) before(q *rank) bool {
	switch {
	case r.class != q.class:
		return r.class < q.class
	case r.load != q.load:
		return r.load < q.load
	case r.tie != q.tie:
		return r.tie < q.tie
	default:
		return r.seq < q.seq
	}
}

func (r *rank) compare(q rank) int {
	if *r == q {
		return 0
	}
	return sign(q.before(r))
}

// order keeps entries sorted by rank, and finds the first that wants one of a
// set of sizes in O(log n) without looking at those that do not.
//
// It is a B-tree in which every branch knows the sizes wanted below it. It has
// its own copy of each rank, so that a search stays out of the owners' memory.
// Most orders are short, and are a single sorted slice. An order must not be copied.
type order[T any] struct {
	wants sizeSet   // by any entry
	slots []slot[T] // all of them owners, or all of them branches
	store [2]slot[T]
}

// slot holds an owner or a branch. A branch's rank is not after any in it, and
// is after all those in the branch before.
type slot[T any] struct {
	rank   rank
	wants  sizeSet
	owner  *T
	branch *order[T]
}

const maxSlots = 16

// entry is its owner's place in at most one order.
type entry[T any] struct {
	rank  rank
	wants sizeSet // empty if and only if it is in no order
	owner *T
}

func (o *order[T]) empty() bool { return len(o.slots) == 0 }

// set gives e its rank and wants. An entry that wants nothing leaves the order.
func (o *order[T]) set(e *entry[T], r rank, wants sizeSet) {
	switch {
	case wants.empty():
		o.remove(e)
	case e.wants == wants && e.rank == r:
	case !e.wants.empty() && o.slots[0].branch == nil:
		o.move(e, r, wants)
	default:
		o.remove(e)
		e.rank, e.wants = r, wants
		if o.insert(e); len(o.slots) > maxSlots {
			left, right := halve(o.slots)
			o.slots = append(o.store[:0], left, right)
		}
	}
}

// move is set for an order without branches. A new rank is seldom far from the old.
func (o *order[T]) move(e *entry[T], r rank, wants sizeSet) {
	slots, i := o.slots, 0
	for slots[i].owner != e.owner {
		i++
	}
	for ; i > 0 && r.before(&slots[i-1].rank); i-- {
		slots[i] = slots[i-1]
	}
	for ; i+1 < len(slots) && slots[i+1].rank.before(&r); i++ {
		slots[i] = slots[i+1]
	}
	slots[i] = slot[T]{rank: r, wants: wants, owner: e.owner}
	if e.rank = r; e.wants != wants {
		e.wants = wants
		o.sum()
	}
}

// insert may leave o one slot too long, for the caller to split.
func (o *order[T]) insert(e *entry[T]) {
	o.wants = o.wants.or(e.wants)
	if o.empty() {
		o.slots = o.store[:0]
	}
	i := o.upTo(&e.rank)
	if o.empty() || o.slots[0].branch == nil {
		o.slots = slices.Insert(o.slots, i, slot[T]{rank: e.rank, wants: e.wants, owner: e.owner})
		return
	}
	if i == 0 {
		o.slots[0].rank, i = e.rank, 1
	}
	s := &o.slots[i-1]
	s.branch.insert(e)
	s.wants = s.branch.wants
	if len(s.branch.slots) > maxSlots {
		left, right := halve(s.branch.slots)
		o.slots = slices.Replace(o.slots, i-1, i, left, right)
	}
}

func halve[T any](slots []slot[T]) (left, right slot[T]) {
	return branchOf(slots[:len(slots)/2]), branchOf(slots[len(slots)/2:])
}

func branchOf[T any](slots []slot[T]) slot[T] {
	branch := &order[T]{slots: append(make([]slot[T], 0, maxSlots+1), slots...)}
	branch.sum()
	return slot[T]{rank: slots[0].rank, wants: branch.wants, branch: branch}
}

// remove never merges branches, and drops one when it is empty. At worst, that
// leaves each entry a branch to itself at each level.
func (o *order[T]) remove(e *entry[T]) {
	if e.wants.empty() {
		return
	}
	i := o.upTo(&e.rank) - 1
	s := &o.slots[i]
	if s.branch != nil {
		s.branch.remove(e)
		s.wants = s.branch.wants
	}
	if s.branch == nil || s.branch.empty() {
		o.slots = slices.Delete(o.slots, i, i+1)
	}
	if len(o.slots) == 1 && o.slots[0].branch != nil {
		o.slots = o.slots[0].branch.slots
	}
	o.sum()
	e.wants = sizeSet{}
}

func (o *order[T]) sum() {
	var sum sizeSet
	for i := range o.slots {
		sum = sum.or(o.slots[i].wants)
	}
	o.wants = sum
}

// upTo returns how many slots are not after r.
func (o *order[T]) upTo(r *rank) int {
	for i := range o.slots {
		if r.before(&o.slots[i].rank) {
			return i
		}
	}
	return len(o.slots)
}

// first returns the first owner that wants one of sizes, or nil.
func (o *order[T]) first(sizes sizeSet) *T {
	if s := o.seek(nil, sizes); s != nil {
		return s.owner
	}
	return nil
}

// seek returns the first owner's slot that wants one of sizes and comes after
// a rank, if one is given, or nil. The slot is valid until o changes.
func (o *order[T]) seek(after *rank, sizes sizeSet) *slot[T] {
	if !o.wants.meets(sizes) {
		return nil
	}
	from := 0
	if after != nil {
		if from = o.upTo(after); from > 0 && o.slots[0].branch != nil {
			from--
		}
	}
	for i := from; i < len(o.slots); i++ {
		s := &o.slots[i]
		if !s.wants.meets(sizes) {
			continue
		}
		if s.branch == nil {
			return s
		}
		if found := s.branch.seek(after, sizes); found != nil {
			return found
		}
	}
	return nil
}

// all yields the owners that want one of sizes. The order must not change meanwhile.
func (o *order[T]) all(sizes sizeSet) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for s := o.seek(nil, sizes); s != nil && yield(s.owner); {
			s = o.seek(&s.rank, sizes)
		}
	}
}

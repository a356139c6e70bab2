package scheduler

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
// It is a treap in which every entry knows the sizes wanted below it. Entries
// are embedded in their owners, so that reordering allocates nothing.
type order[T any] struct {
	root   *entry[T]
	random uint32
}

// entry is its owner's place in at most one order.
type entry[T any] struct {
	left, right, up *entry[T]
	rank            rank
	wants           sizeSet // empty if and only if it is in no order
	below           sizeSet // the wants of its subtree, itself included
	heat            uint32  // never above its parent's
	owner           *T
}

// wants returns every size that some entry wants.
func (o *order[T]) wants() sizeSet {
	if o.root == nil {
		return sizeSet{}
	}
	return o.root.below
}

// set gives e its rank and wants. An entry that wants nothing leaves the order.
func (o *order[T]) set(e *entry[T], r rank, wants sizeSet) {
	alone := o.root == e && e.left == nil && e.right == nil
	if !wants.empty() && !e.wants.empty() && (alone || e.rank == r) {
		e.rank, e.wants = r, wants
		e.sumUpward()
		return
	}
	o.remove(e)
	if !wants.empty() {
		e.rank, e.wants = r, wants
		o.insert(e)
	}
}

func (o *order[T]) insert(e *entry[T]) {
	o.random = o.random*1664525 + 1013904223
	e.heat, e.up = o.random, nil
	at := &o.root
	for *at != nil && (*at).heat >= e.heat {
		e.up = *at
		e.up.below = e.up.below.or(e.wants)
		if e.rank.before(&e.up.rank) {
			at = &e.up.left
		} else {
			at = &e.up.right
		}
	}
	*at = e.adopt((*at).split(&e.rank))
}

func (o *order[T]) remove(e *entry[T]) {
	if e.wants.empty() {
		return
	}
	rest := e.left.join(e.right)
	switch {
	case e.up == nil:
		o.root = rest
	case e.up.left == e:
		e.up.left = rest
	default:
		e.up.right = rest
	}
	if rest != nil {
		rest.up = e.up
	}
	e.up.sumUpward()
	e.left, e.right, e.up, e.wants = nil, nil, nil, sizeSet{}
}

// first returns the first owner that wants one of sizes, or nil.
func (o *order[T]) first(sizes sizeSet) *T { return o.root.first(sizes) }

func (e *entry[T]) first(sizes sizeSet) *T {
	if e == nil || !e.below.meets(sizes) {
		return nil
	}
	for {
		switch {
		case e.left != nil && e.left.below.meets(sizes):
			e = e.left
		case e.wants.meets(sizes):
			return e.owner
		default:
			e = e.right
		}
	}
}

// next returns the first owner after e that wants one of sizes, or nil.
func (e *entry[T]) next(sizes sizeSet) *T {
	for {
		if found := e.right.first(sizes); found != nil {
			return found
		}
		for e.up != nil && e.up.right == e {
			e = e.up
		}
		if e = e.up; e == nil {
			return nil
		}
		if e.wants.meets(sizes) {
			return e.owner
		}
	}
}

// split parts e's subtree into what comes before r and the rest.
func (e *entry[T]) split(r *rank) (before, after *entry[T]) {
	if e == nil {
		return nil, nil
	}
	if e.rank.before(r) {
		before, after = e.right.split(r)
		return e.adopt(e.left, before), after
	}
	before, after = e.left.split(r)
	return before, e.adopt(after, e.right)
}

// join undoes split.
func (e *entry[T]) join(after *entry[T]) *entry[T] {
	switch {
	case e == nil:
		return after
	case after == nil:
		return e
	case e.heat >= after.heat:
		return e.adopt(e.left, e.right.join(after))
	default:
		return after.adopt(e.join(after.left), after.right)
	}
}

func (e *entry[T]) adopt(left, right *entry[T]) *entry[T] {
	e.left, e.right = left, right
	if left != nil {
		left.up = e
	}
	if right != nil {
		right.up = e
	}
	e.below = e.sum()
	return e
}

func (e *entry[T]) sum() sizeSet {
	sum := e.wants
	if e.left != nil {
		sum = sum.or(e.left.below)
	}
	if e.right != nil {
		sum = sum.or(e.right.below)
	}
	return sum
}

func (e *entry[T]) sumUpward() {
	for ; e != nil; e = e.up {
		sum := e.sum()
		if sum == e.below {
			return
		}
		e.below = sum
	}
}

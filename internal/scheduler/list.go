package scheduler

import "slices"

// list holds its members in the order of their arrival. Links are embedded in
// their owners, so that joining and leaving take O(1) and allocate nothing.
type list[T any] struct {
	head, tail *link[T]
	len        int
}

// link is its owner's place in at most one list.
type link[T any] struct {
	prev, next *link[T]
	in         *list[T]
	owner      *T
}

func (l *list[T]) push(k *link[T], owner *T) {
	k.leave()
	*k = link[T]{prev: l.tail, in: l, owner: owner}
	if l.tail == nil {
		l.head = k
	} else {
		l.tail.next = k
	}
	l.tail = k
	l.len++
}

func (k *link[T]) leave() {
	l := k.in
	if l == nil {
		return
	}
	if k.prev == nil {
		l.head = k.next
	} else {
		k.prev.next = k.next
	}
	if k.next == nil {
		l.tail = k.prev
	} else {
		k.next.prev = k.prev
	}
	l.len--
	*k = link[T]{}
}

// links yields the members' links. The one being visited may leave, and no other.
func (l *list[T]) links(yield func(*link[T]) bool) {
	for k := l.head; k != nil; {
		next := k.next
		if !yield(k) {
			return
		}
		k = next
	}
}

// all yields the members, on the same terms.
func (l *list[T]) all(yield func(*T) bool) {
	l.links(func(k *link[T]) bool { return yield(k.owner) })
}

// without removes x from s, if it is there, and keeps the order.
func without[T comparable](s []T, x T) []T {
	if i := slices.Index(s, x); i >= 0 {
		return slices.Delete(s, i, i+1)
	}
	return s
}

// recycler hands back what was last thrown away, while it is still in the processor's cache.
type recycler[T any] []*T

func (r *recycler[T]) get() *T {
	end := len(*r) - 1
	if end < 0 {
		return new(T)
	}
	x := (*r)[end]
	*r = (*r)[:end]
	*x = *new(T)
	return x
}

func (r *recycler[T]) put(x *T) {
	const enough = 256
	if len(*r) < enough {
		*r = append(*r, x)
	}
}

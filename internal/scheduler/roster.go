package scheduler

import "github.com/bobbin-cluster/bobbin/internal/id"

// roster holds an application's containers by id, in a hash table with linear
// probing. Unlike a map, it is gone through in the same order every time, and
// a lookup costs one cache miss, which on a large cluster is what counts.
type roster struct {
	slots []rosterSlot // a power of two, at most half of them in use
	len   int
}

type rosterSlot struct {
	hash      uint32
	container *container
}

func hashOf(c id.Container) uint32 {
	const golden = 0x9E3779B97F4A7C15
	return uint32((uint64(c.Seq) + uint64(c.Attempt.Seq)<<24) * golden >> 32)
}

// search returns c's slot, or else the empty one where it would go.
func (r *roster) search(c id.Container) uint32 {
	hash, mask := hashOf(c), uint32(len(r.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		if s := &r.slots[i]; s.container == nil || s.hash == hash && s.container.ID == c {
			return i
		}
	}
}

func (r *roster) find(c id.Container) *container {
	if r.len == 0 {
		return nil
	}
	return r.slots[r.search(c)].container
}

func (r *roster) add(c *container) {
	if r.len++; 2*r.len > len(r.slots) {
		old := r.slots
		r.slots = make([]rosterSlot, max(2*len(old), 8))
		for _, s := range old {
			if s.container != nil {
				r.slots[r.search(s.container.ID)] = s
			}
		}
	}
	r.slots[r.search(c.ID)] = rosterSlot{hashOf(c.ID), c}
}

// remove closes the gap with any later entry whose search would pass through it.
func (r *roster) remove(c *container) {
	gap, mask := r.search(c.ID), uint32(len(r.slots)-1)
	for i := (gap + 1) & mask; r.slots[i].container != nil; i = (i + 1) & mask {
		if (i-r.slots[i].hash)&mask >= (i-gap)&mask {
			r.slots[gap], gap = r.slots[i], i
		}
	}
	r.slots[gap] = rosterSlot{}
	r.len--
}

func (r *roster) all(yield func(*container) bool) {
	for _, s := range r.slots {
		if s.container != nil && !yield(s.container) {
			return
		}
	}
}

package scheduler

import "github.com/bobbin-cluster/bobbin/internal/id"

// roster holds containers by id, in a hash table with linear probing. A lookup
// costs one cache miss, where a map of this size costs three.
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
	app := (uint64(c.Attempt.App.Cluster)*golden + uint64(c.Attempt.App.Seq)) * golden
	return uint32(((app+uint64(c.Attempt.Seq))*golden + uint64(c.Seq)) * golden >> 32)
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
				r.put(s)
			}
		}
	}
	r.put(rosterSlot{hashOf(c.ID), c})
}

func (r *roster) put(s rosterSlot) {
	mask := uint32(len(r.slots) - 1)
	i := s.hash & mask
	for r.slots[i].container != nil {
		i = (i + 1) & mask
	}
	r.slots[i] = s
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

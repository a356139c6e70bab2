package scheduler

import "github.com/bobbin-cluster/bobbin/internal/resource"

// sizeSet is a set of container sizes, one bit for each. A cluster sees few
// distinct sizes at a time, so "does anything below this queue fit on any
// node?" becomes one AND, exactly, in any number of resources.
type sizeSet struct{ lo, hi uint64 }

// maxSizes is how many sizes have a bit to themselves.
const maxSizes = 126

var (
	// oddSize is shared by the sizes that found no bit. It is taken to fit
	// everywhere, so its bids are tried and parked one by one.
	oddSize = sizeSet{hi: 1 << 62}
	// noSize is wanted by a bid that already has its room.
	noSize  = sizeSet{hi: 1 << 63}
	anySize = sizeSet{^uint64(0), ^uint64(0)}
)

func (s sizeSet) or(t sizeSet) sizeSet    { return sizeSet{s.lo | t.lo, s.hi | t.hi} }
func (s sizeSet) minus(t sizeSet) sizeSet { return sizeSet{s.lo &^ t.lo, s.hi &^ t.hi} }
func (s sizeSet) meets(t sizeSet) bool    { return s.lo&t.lo|s.hi&t.hi != 0 }
func (s sizeSet) empty() bool             { return s.lo|s.hi == 0 }

// sizeTable hands out the bits. A size keeps its bit after its last ask has
// gone, until another needs it, because a new bit costs a pass over the nodes.
type sizeTable struct {
	sizes []size
	index map[resource.Vector]int
	known sizeSet
}

type size struct {
	bit  sizeSet
	need resource.Vector
	asks int
}

// takeSize returns the bit for need, to be given back with dropSize.
func (s *Scheduler) takeSize(need resource.Vector) (bit sizeSet, slot int) {
	t := &s.sizes
	slot, ok := t.index[need]
	if !ok {
		if slot = s.vacateSize(); slot < 0 {
			return oddSize, slot
		}
		t.sizes[slot].need, t.index[need] = need, slot
		for n := range s.nodeList.all {
			s.publish(n)
		}
	}
	t.sizes[slot].asks++
	return t.sizes[slot].bit, slot
}

func (s *Scheduler) dropSize(slot int) {
	if slot >= 0 {
		s.sizes.sizes[slot].asks--
	}
}

// vacateSize returns a slot that no ask uses, or -1.
func (s *Scheduler) vacateSize() int {
	t := &s.sizes
	if slot := len(t.sizes); slot < maxSizes {
		bit := sizeSet{lo: 1 << slot}
		if slot >= 64 {
			bit = sizeSet{hi: 1 << (slot - 64)}
		}
		t.sizes, t.known = append(t.sizes, size{bit: bit}), t.known.or(bit)
		return slot
	}
	for slot := range t.sizes {
		if t.sizes[slot].asks == 0 {
			delete(t.index, t.sizes[slot].need)
			for _, p := range s.partitions {
				s.reopen(p.root) // queues may have the bit down as blocked
			}
			return slot
		}
	}
	return -1
}

// fitting returns the sizes that fit in room.
func (s *Scheduler) fitting(room *resource.Vector) sizeSet {
	set := oddSize
	for i := range s.sizes.sizes {
		if size := &s.sizes.sizes[i]; s.fits(&size.need, room) {
			set = set.or(size.bit)
		}
	}
	return set
}

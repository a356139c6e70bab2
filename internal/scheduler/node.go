package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

type node struct {
	partition  *partition
	containers []*container
	holds      []*hold
	seats      []seat
	seatStore  [4]seat // in its partition and its rack, and the same as a spare node
	watched    bool    // self or host may have watchers
	// The places that name it: host:port, host and rack.
	self, host, rack *place

	open    resource.Vector // free, less what is kept for holds that are not ready
	free    resource.Vector // capacity, less containers and ready holds; may be negative
	masters resource.Vector // the part of the containers that will not end soon
	victims []*container    // chosen for preemption, in that order

	NodeSpec
	link, keeper, inFlight, contested link[node]
}

// SetNode adds a node or changes it. Its capacity may drop below what is in use.
func (s *Scheduler) SetNode(spec NodeSpec) {
	spec.Capacity = s.clamp(spec.Capacity)
	n := s.nodes[spec.ID]
	switch {
	case n == nil:
		n = &node{NodeSpec: spec, free: spec.Capacity}
		s.nodes[spec.ID] = n
		s.nodeList.push(&n.link, n)
		s.seat(n)
	case n.NodeSpec == spec:
		return
	case n.Capacity == spec.Capacity && n.Label == spec.Label && n.Rack == spec.Rack && n.Foreign == spec.Foreign:
		n.Paused = spec.Paused
		s.dropHoldsOn(n)
		s.gained(n)
		return
	default:
		s.changeNode(n, spec)
	}
	s.eachPartitionOf(n, s.noteCapacity)
}

func (s *Scheduler) changeNode(n *node, spec NodeSpec) {
	var apps []*app
	if n.Label != spec.Label {
		for _, c := range n.containers {
			if !slices.Contains(apps, c.app) {
				apps = append(apps, c.app)
			}
		}
	}
	s.rebook(apps, func() {
		s.unseat(n)
		if n.Label != spec.Label {
			s.eachPartitionOf(n, s.noteCapacity)
		}
		n.free = n.free.Sub(n.Capacity).Add(spec.Capacity)
		n.NodeSpec = spec
		s.seat(n)
	})
}

// RemoveNode forgets a node, and any containers that are still on it.
func (s *Scheduler) RemoveNode(nodeID id.Node) {
	n := s.nodes[nodeID]
	if n == nil {
		return
	}
	for len(n.containers) > 0 {
		s.release(n.containers[0])
	}
	s.unseat(n)
	delete(s.nodes, nodeID)
	n.link.leave()
	n.inFlight.leave()
	n.contested.leave()
	s.eachPartitionOf(n, s.noteCapacity)
}

func (s *Scheduler) eachPartitionOf(n *node, visit func(*partition)) {
	visit(n.partition)
	if n.partition.shared {
		visit(s.partitions[spareIndex])
	}
}

// in reports whether bids in p may use n.
func (n *node) in(p *partition) bool { return n.partition == p || p.spare() && n.partition.shared }

// seat enters n in every index.
func (s *Scheduler) seat(n *node) {
	n.partition = s.partition(n.Label)
	n.self, n.host, n.rack = s.takePlace(n.ID.String()), s.takePlace(n.ID.Host), s.takePlace(n.Rack)
	n.self.nodes = append(n.self.nodes, n)
	n.host.nodes = append(n.host.nodes, n)
	n.seats, n.watched = n.seatStore[:0], true
	s.eachPartitionOf(n, func(p *partition) {
		p.capacity = p.capacity.Add(n.Capacity)
		n.seats = append(n.seats, p.pool.add(n), n.rack.growPool(p).add(n))
	})
	s.nodeSizes[n.Capacity]++
	s.largest = s.largest.Max(n.Capacity)
	s.gained(n)
}

// unseat undoes seat.
func (s *Scheduler) unseat(n *node) {
	s.dropHoldsOn(n)
	for _, st := range n.seats {
		st.pool.remove(st.slot)
	}
	n.seats = nil
	s.eachPartitionOf(n, func(p *partition) { p.capacity = p.capacity.Sub(n.Capacity) })
	for _, pl := range [...]*place{n.self, n.host, n.rack} {
		pl.nodes = without(pl.nodes, n)
		s.dropPlace(pl)
	}
	if s.nodeSizes[n.Capacity]--; s.nodeSizes[n.Capacity] == 0 {
		delete(s.nodeSizes, n.Capacity)
		s.largest = resource.Vector{}
		for capacity := range s.nodeSizes {
			s.largest = s.largest.Max(capacity)
		}
	}
	s.dirty = true
}

// publish tells the pools what now fits on n.
func (s *Scheduler) publish(n *node) {
	n.open = n.free
	for _, h := range n.holds {
		if !h.ready {
			s.add(&n.open, &h.keeps, -1)
		}
	}
	c := s.cellOf(n)
	for _, st := range n.seats {
		st.pool.put(st.slot, c)
	}
}

func (s *Scheduler) cellOf(n *node) cell {
	if n.Paused {
		return cell{}
	}
	return cell{s.fitting(&n.open), max(n.open[resource.Memory], 0)}
}

// gained offers n's new room: to its holds, then to the bids parked for want of it.
func (s *Scheduler) gained(n *node) {
	s.dirty = true
	for _, h := range n.holds {
		s.ripen(h)
	}
	s.contest(n)
	s.publish(n)
	if n.watched {
		s.wakeWatchers(n.self, n)
		s.wakeWatchers(n.host, n)
		n.watched = n.self.watched() || n.host.watched()
	}
	s.wakeWatchers(n.rack, n)
	s.eachPartitionOf(n, func(p *partition) {
		for b := range p.parked.all {
			if s.usable(b, n) {
				s.wake(b)
			}
		}
	})
}

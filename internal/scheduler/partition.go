package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// partition is a set of nodes that is shared out on its own.
//
// The spare partition has no nodes of its own. It sees those of every label
// that is not exclusive, is served last, and has no guarantees or limits. An
// ask without a label bids there too, and so borrows what is idle.
type partition struct {
	index    int
	label    string
	declared bool // by SetPartitions, rather than by a node that carries it
	shared   bool // not exclusive

	pool     pool
	capacity resource.Vector
	root     *account

	// Shares are worked out from sized, which trails capacity by some changes.
	sized   resource.Vector
	perUnit [resource.MaxTypes]float64 // 1 / sized, for the resources that are compared
	width   int
	changes int

	holders  order[bid] // bids for which room is kept; they go first
	keepers  list[node] // nodes on which it is kept
	skips    int        // chances to keep room that were let pass
	gatherer *bid       // the only gang that may keep room, so that no two wait for each other
	parked   list[bid]  // until a node gains room
}

const spareIndex = 1

func (p *partition) spare() bool { return p.index == spareIndex }

// shares returns the largest and second largest fraction of p that v takes of any resource.
func (p *partition) shares(v *resource.Vector) (first, second float64) {
	for i, amount := range v[:p.width] {
		if share := float64(amount) * p.perUnit[i]; share > first {
			first, second = share, first
		} else if share > second {
			second = share
		}
	}
	return first, second
}

// measure returns the dominant share of v.
func (p *partition) measure(v resource.Vector) float64 {
	first, _ := p.shares(&v)
	return first
}

// less compares vectors as Hadoop's resource calculators do.
func (p *partition) less(v, w *resource.Vector) bool {
	v1, v2 := p.shares(v)
	w1, w2 := p.shares(w)
	if gap := v1 - w1; gap > tolerance || gap < -tolerance {
		return gap < 0
	}
	return v2 < w2-tolerance
}

// SetPartitions replaces the cluster's node labels. A label that nodes still
// carry lives on as an exclusive one.
func (s *Scheduler) SetPartitions(labels []Partition) {
	s.rebook(slices.Collect(s.appList.all), func() {
		for n := range s.nodeList.all {
			s.unseat(n)
		}
		for _, p := range s.partitions[spareIndex+1:] {
			p.declared, p.shared = false, false
		}
		for _, label := range labels {
			if label.Name != "" {
				p := s.partition(label.Name)
				p.declared, p.shared = true, !label.Exclusive
			}
		}
		for n := range s.nodeList.all {
			s.seat(n)
		}
		for _, p := range s.partitions {
			s.resize(p)
		}
	})
}

func (s *Scheduler) findPartition(label string) *partition {
	for _, p := range s.partitions {
		if p.label == label {
			return p
		}
	}
	return nil
}

// partition returns the partition with a label, and creates it if need be.
func (s *Scheduler) partition(label string) *partition {
	p := s.findPartition(label)
	if p == nil {
		p = &partition{index: len(s.partitions), label: label}
		s.partitions = append(s.partitions, p)
		s.resize(p)
	}
	return p
}

// sharing reports whether any label lends its nodes.
func (s *Scheduler) sharing() bool {
	return slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.shared })
}

// noteCapacity works the shares out again after a node has changed. That costs
// a pass over the queues, so while nodes pour into a large cluster it waits
// for enough changes to pay for the pass, or else for the next review.
func (s *Scheduler) noteCapacity(p *partition) {
	const visitsPerChange, passesPerDoubling = 64, 8
	p.changes++
	if p.changes*visitsPerChange >= len(s.byPath)+len(s.apps) || p.changes*passesPerDoubling >= len(p.pool.nodes) {
		s.resize(p)
	}
}

func (s *Scheduler) resize(p *partition) {
	p.sized, p.changes, p.width, p.perUnit = p.capacity, 0, s.width, [resource.MaxTypes]float64{}
	for i, amount := range p.sized {
		if i == resource.Memory || !s.memoryOnly {
			p.perUnit[i] = ratio(1, float64(amount))
		}
	}
	p.root = s.root.account(p)
	s.apportionRoot(p)
	s.reopen(p.root)
}

package scheduler

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// nominalMB stands in for the memory of a partition that has no nodes, so that
// its queues' fractions are known all the same.
const nominalMB = 1 << 40

func (p *partition) whole(i int) float64 {
	if i == resource.Memory && p.sized[i] == 0 {
		return nominalMB
	}
	return float64(p.sized[i])
}

func (s *Scheduler) apportionRoot(p *partition) {
	root := p.root
	root.guarantee, root.max, root.ceiling = p.sized, p.sized, noLimit
	root.fraction, root.maxFraction = 1, 1
	for i := range root.exact {
		root.exact[i] = p.whole(i)
	}
	if s.cfg.Policy == Fair {
		s.setMax(root, root)
		root.guarantee = root.max
	}
	s.setStanding(root)
	s.apportion(root)
}

// apportion works out the guarantee and the maximum of every queue below parent.
func (s *Scheduler) apportion(parent *account) {
	s.fairEpoch++
	p := parent.partition
	children := make([]*account, len(parent.queue.children))
	for i, q := range parent.queue.children {
		children[i] = q.account(p)
		s.setMax(children[i], parent)
	}
	for i := range s.width {
		switch {
		case p.spare():
		case s.cfg.Policy == Capacity:
			divideCapacity(parent, children, i)
		case s.cfg.Policy == Fair:
			for _, a := range children {
				a.exact[i] = a.queue.capacityIn(p)[i].of(p.whole(i), 0)
			}
		case len(children) == 1:
			children[0].exact[i] = parent.exact[i]
		}
	}
	for _, a := range children {
		for i := range s.width {
			a.guarantee[i] = min(roundDown(a.exact[i]), a.max[i])
		}
		a.fraction = min(a.exact[resource.Memory]/p.whole(resource.Memory), a.maxFraction)
		s.setStanding(a)
		s.apportion(a)
	}
}

// of returns the amount, given what a percentage is of and what an unset one means.
func (a Amount) of(whole, unset float64) float64 {
	switch a.Unit {
	case InPercent:
		return whole * a.Value / 100
	case InAbsolute:
		return a.Value
	default:
		return unset
	}
}

var noAmounts Amounts

func (q *queue) capacityIn(p *partition) *Amounts {
	if p.label == "" {
		return &q.Capacity
	}
	if share, ok := q.ByLabel[p.label]; ok {
		return new(share.Capacity)
	}
	return &noAmounts
}

func (s *Scheduler) setMax(a, parent *account) {
	p, q := a.partition, a.queue
	amounts := q.on(p.label).Max
	if s.cfg.Policy == Fair && amounts == noAmounts && p.label == "" && a != parent {
		amounts = s.cfg.QueueMax
	}
	if p.spare() || s.cfg.Policy == FIFO {
		amounts = noAmounts
	}
	a.ceiling = noLimit
	for i := range s.width {
		above := float64(parent.max[i])
		if i == resource.Memory {
			above = parent.maxFraction * p.whole(i)
		}
		limit := amounts[i].of(above, above)
		if s.cfg.Policy == Fair {
			limit = max(amounts[i].of(p.whole(i), above), q.capacityIn(p)[i].of(p.whole(i), 0))
		} else if amounts[i] == (Amount{0, InAbsolute}) || s.memoryOnly && i > resource.VCores && amounts[i].Unit != InAbsolute {
			limit = above
		}
		limit = min(limit, above)
		if i == resource.Memory {
			a.maxFraction = limit / p.whole(i)
		}
		if a.max[i] = min(roundDown(limit), p.sized[i]); a.max[i] < p.sized[i] {
			a.ceiling[i] = a.max[i]
		}
	}
}

// divideCapacity divides resource i of a parent's guarantee: amounts first,
// scaled down if they do not fit, then percentages of the rest, then weights.
func divideCapacity(parent *account, children []*account, i int) {
	left := parent.exact[i]
	for _, unit := range [...]Unit{InAbsolute, InPercent, InWeight} {
		sum := 0.0
		for _, a := range children {
			if amount := a.queue.capacityIn(a.partition)[i]; amount.Unit == unit {
				sum += amount.Value
			}
		}
		// Queues made from a template get their full share, first come first served, or nothing.
		allOrNothing := parent.queue.Auto != nil && !parent.queue.Auto.Flexible
		perUnit := ratio(left, sum)
		switch {
		case unit == InPercent:
			perUnit = left / 100
		case unit == InAbsolute && (sum <= left || allOrNothing):
			perUnit = 1
		}
		for _, a := range children {
			if amount := a.queue.capacityIn(a.partition)[i]; amount.Unit == unit {
				share := amount.Value * perUnit
				if allOrNothing && share > left+slop {
					share = 0
				}
				if i != resource.Memory || a.partition.sized[i] > 0 {
					share = min(share, float64(a.max[i]))
				}
				a.exact[i] = min(share, left)
				left -= a.exact[i]
			}
		}
	}
}

func (s *Scheduler) setStanding(a *account) {
	q := a.queue
	a.policy = standing{
		within: q.Order, sizeBased: q.SizeBasedWeight, priority: q.Priority, weight: valueOr(q.Weight, 1),
		guarantee: a.partition.measure(a.guarantee), seq: q.seq,
	}
	if q.parent != nil {
		a.policy.among = q.parent.Order
	}
	if q.leaf {
		a.policy.safeShare = s.safeShare(a)
	}
}

// fairShare returns a's part of the partition, divided among the queues that have running applications.
func (s *Scheduler) fairShare(a *account) resource.Vector {
	parent := a.parent
	if parent == nil {
		return a.max
	}
	if parent.fairEpoch != s.fairEpoch {
		parent.fairEpoch = s.fairEpoch
		shares := s.divide(parent, s.fairShare(parent), func(child *account, i int) portion {
			if child.queue.running == 0 {
				return portion{}
			}
			return s.steadyPortion(child, i)
		})
		for j, q := range parent.queue.children {
			q.accounts[a.partition.index].fair = shares[j]
		}
	}
	return a.fair
}

func (s *Scheduler) steadyPortion(a *account, i int) portion {
	if !admitsLabel(a.queue.Labels, a.partition.label) {
		return portion{}
	}
	if s.cfg.Policy == Fair {
		return portion{a.policy.weight, float64(a.guarantee[i]), float64(a.max[i])}
	}
	// A queue without a guarantee gets what nobody else can take.
	return portion{weight: max(a.fraction, 1e-9), most: float64(a.max[i])}
}

// portion is a claim on something that is divided in proportion to weights, within bounds.
type portion struct{ weight, least, most float64 }

func (p portion) at(level float64) float64 { return min(max(p.weight*level, p.least), p.most) }

// divide shares whole among parent's children, one resource at a time.
func (s *Scheduler) divide(parent *account, whole resource.Vector, of func(child *account, i int) portion) []resource.Vector {
	children := parent.queue.children
	shares, portions := make([]resource.Vector, len(children)), make([]portion, len(children))
	for i := range s.width {
		for j, q := range children {
			portions[j] = of(q.accounts[parent.partition.index], i)
		}
		level := waterLevel(portions, float64(whole[i]))
		for j, p := range portions {
			shares[j][i] = roundDown(p.at(level))
		}
	}
	return shares
}

// waterLevel returns the amount per unit of weight at which the portions add up to whole.
func waterLevel(portions []portion, whole float64) float64 {
	var weights, low, high float64
	for _, p := range portions {
		if p.weight > 0 {
			weights, high = weights+p.weight, max(high, p.most/p.weight)
		}
	}
	level := ratio(whole, weights) // the answer, unless a bound binds
	for range 128 {
		sum := 0.0
		for _, p := range portions {
			sum += p.at(level)
		}
		if math.Abs(sum-whole) < slop/2 || high-low <= high*1e-14 {
			break
		}
		if sum < whole {
			low = level
		} else {
			high = level
		}
		level = (low + high) / 2
	}
	return level
}

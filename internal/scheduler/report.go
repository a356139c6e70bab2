package scheduler

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Totals sums up the cluster.
func (s *Scheduler) Totals() Totals {
	var t Totals
	for _, p := range s.partitions {
		if !p.spare() {
			t.Capacity = t.Capacity.Add(p.capacity)
		}
		b := &p.root.books
		t.Used, t.Containers = t.Used.Add(b[used].sum), t.Containers+int(b[used].count)
		t.Pending, t.PendingContainers = t.Pending.Add(b[pending].sum), t.PendingContainers+int(b[pending].count)
		t.Reserved, t.ReservedContainers = t.Reserved.Add(b[held].sum), t.ReservedContainers+int(b[held].count)
	}
	return t
}

// home returns a's claim in the partition that it uses by default.
func (s *Scheduler) home(a *app) *claim {
	if c := a.findClaim(s.findPartition(cmp.Or(a.label, a.queue.DefaultLabel))); c != nil {
		return c
	}
	return a.claims[0]
}

// Headroom returns how much more an application could be given now.
func (s *Scheduler) Headroom(appID id.App) resource.Vector {
	a := s.live(appID)
	if a == nil {
		return resource.Vector{}
	}
	t := s.home(a).tenant
	leaf := t.account
	room := leaf.roomUnderMax()
	switch s.cfg.Policy {
	case Capacity:
		limit, _ := s.userLimit(t, &nothing)
		room = s.scale(room.Min(s.compared(limit, !s.memoryOnly).Sub(t.books[used].sum)), 1, &s.cfg.MinAllocation, roundDown)
	case Fair:
		room = room.Min(s.compared(s.fairShare(leaf), leaf.policy.within == OrderDRF).Sub(leaf.books[used].sum))
	case FIFO:
	}
	if s.memoryOnly && room[resource.Memory] > 0 {
		room[resource.VCores] = max(room[resource.VCores], 1)
	}
	return atLeastZero(room)
}

// Share returns how much an application uses of its queue's share and of its partition.
func (s *Scheduler) Share(appID id.App) (queuePercent, clusterPercent float32) {
	a := s.apps[appID]
	if a == nil {
		return 0, 0
	}
	c := s.home(a)
	leaf := c.leaf
	share := leaf.guarantee
	if s.cfg.Policy == Fair {
		share = s.fairShare(leaf)
	}
	has := leaf.partition.measure(c.books[used].sum)
	return float32(100 * ratio(has, leaf.partition.measure(share))), float32(100 * has)
}

// Queue describes the queue with a full path or an unambiguous name, and those below it.
func (s *Scheduler) Queue(name string) (QueueInfo, bool) {
	q := s.find(name)
	if q == nil {
		return QueueInfo{}, false
	}
	return s.describe(q, steadyShares{}), true
}

// Partitions returns a queue's usage in each partition, the default one first.
func (q QueueInfo) Partitions() []QueueUsage { return append([]QueueUsage{q.QueueUsage}, q.ByLabel...) }

// steadyShares remembers, for one report, the shares that queues would have if all were busy.
type steadyShares map[*account]resource.Vector

func (s *Scheduler) steadyShare(a *account, known steadyShares) resource.Vector {
	if a.parent == nil {
		return a.max
	}
	if _, ok := known[a]; !ok {
		for j, share := range s.divide(a.parent, s.steadyShare(a.parent, known), s.steadyPortion) {
			known[a.parent.queue.children[j].accounts[a.partition.index]] = share
		}
	}
	return known[a]
}

func (s *Scheduler) describe(q *queue, steady steadyShares) QueueInfo {
	info := QueueInfo{
		Name: q.Name, Path: q.path, Leaf: q.leaf, Auto: q.auto, Stopped: q.Stopped, Order: q.Order, Priority: q.Priority,
		Weight: -1, Labels: slices.Clone(q.Labels), DefaultLabel: q.DefaultLabel,
		Preemptable: s.cfg.Preemption.Enabled && s.cfg.Policy != FIFO && !valueOr(q.NoPreemption, false),
		QueueUsage:  s.usage(q.accounts[0], steady),
		Apps:        q.live, ActiveApps: q.admitted, PendingApps: q.live - q.admitted, MaxRunning: q.limit,
		UserLimitPercent: valueOr(q.UserLimitPercent, 100), UserLimitFactor: valueOr(q.UserLimitFactor, 1),
		DefaultPriority: q.DefaultPriority, DefaultLifetime: bounded(0, q.DefaultLifetime, q.MaxLifetime), MaxLifetime: max(q.MaxLifetime, 0),
	}
	info.Config = q.QueueConfig
	info.Config.Children = nil
	info.MaxApps, info.MaxUserApps = s.maxApps(q)
	if q.limit == math.MaxInt {
		info.MaxRunning = -1
	}
	if share := q.Capacity[resource.Memory]; s.cfg.Policy == Fair {
		info.Weight = valueOr(q.Weight, 1)
	} else if share.Unit == InWeight {
		info.Weight = share.Value
	}
	for i := range s.width {
		info.MaxAllocation[i], _ = s.maxAllocation(q, i)
	}
	for _, a := range q.accounts[spareIndex+1:] {
		if p := a.partition; (p.declared || len(p.pool.nodes) > 0) && admitsLabel(q.Labels, p.label) || a.books[used].count > 0 {
			info.ByLabel = append(info.ByLabel, s.usage(a, steady))
		}
	}
	info.Borrowed = q.accounts[spareIndex].books[used].sum
	users, contenders := q.accounts[0].byUser, q.accounts[0].contenders()
	for _, name := range slices.Sorted(maps.Keys(users)) {
		info.Users = append(info.Users, s.describeUser(users[name], contenders))
	}
	for _, child := range q.children {
		info.Children = append(info.Children, s.describe(child, steady))
	}
	return info
}

func (s *Scheduler) usage(a *account, steady steadyShares) QueueUsage {
	b, p := &a.books, a.partition
	u := QueueUsage{
		Label: p.label, Guarantee: a.guarantee, Max: a.max, FairShare: s.fairShare(a), SteadyShare: s.steadyShare(a, steady),
		Used: b[used].sum, Pending: b[pending].sum, Reserved: b[held].sum, AMUsed: b[masters].sum,
		Containers: int(b[used].count), PendingContainers: int(b[pending].count), ReservedContainers: int(b[held].count),
		Capacity: 1, MaxCapacity: 1,
	}
	if a.queue.leaf {
		u.AMLimit, u.AMShare = s.amLimit(a).Min(a.max), s.amShare(a)
	}
	fraction := func(a *account) float64 {
		if s.cfg.Policy == Fair {
			return p.measure(resource.Of(s.steadyShare(a, steady)[resource.Memory], 0))
		}
		return a.fraction
	}
	has := p.measure(b[used].sum)
	u.AbsoluteCapacity, u.AbsoluteMaxCapacity = float32(fraction(a)), float32(a.maxFraction)
	u.AbsoluteUsedCapacity, u.UsedCapacity = float32(has), float32(ratio(has, fraction(a)))
	if a.parent != nil {
		u.Capacity, u.MaxCapacity = float32(ratio(fraction(a), fraction(a.parent))), float32(ratio(a.maxFraction, a.parent.maxFraction))
	}
	return u
}

func (s *Scheduler) describeUser(t *tenant, contenders int) UserInfo {
	info := UserInfo{
		Name: t.name, Weight: t.weight, Used: t.books[used].sum, Limit: t.account.max,
		AMUsed: t.books[masters].sum, AMLimit: s.userAMLimit(t, contenders).Min(s.amLimit(t.account)).Min(t.account.max),
		Pending: t.books[pending].sum, Reserved: t.books[held].sum, ActiveApps: t.admitted, PendingApps: t.live - t.admitted,
	}
	if s.cfg.Policy == Capacity {
		info.Limit, _ = s.userLimit(t, &nothing)
	}
	return info
}

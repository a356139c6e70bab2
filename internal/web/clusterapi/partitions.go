package clusterapi

import (
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// shares are a Capacity queue's, in percent.
type shares struct {
	Capacity             float32 `json:"capacity"`
	UsedCapacity         float32 `json:"usedCapacity"`
	MaxCapacity          float32 `json:"maxCapacity"`
	AbsoluteCapacity     float32 `json:"absoluteCapacity"`
	AbsoluteUsedCapacity float32 `json:"absoluteUsedCapacity"`
	AbsoluteMaxCapacity  float32 `json:"absoluteMaxCapacity"`
	Weight               float64 `json:"weight"`
	NormalizedWeight     float32 `json:"normalizedWeight"`
}

func sharesOf(u scheduler.QueueUsage, configured scheduler.Amounts) shares {
	s := shares{
		Capacity: 100 * u.Capacity, UsedCapacity: 100 * u.UsedCapacity, MaxCapacity: 100 * u.MaxCapacity,
		AbsoluteCapacity: 100 * u.AbsoluteCapacity, AbsoluteUsedCapacity: 100 * u.AbsoluteUsedCapacity, AbsoluteMaxCapacity: 100 * u.AbsoluteMaxCapacity,
		Weight: -1,
	}
	if share := configured[resource.Memory]; share.Unit == scheduler.InWeight {
		s.Weight, s.NormalizedWeight = share.Value, u.Capacity
	}
	return s
}

type partitionShares struct {
	Name string `json:"partitionName"`
	shares
	MaxAMLimitPercentage float64      `json:"maxAMLimitPercentage"`
	ConfiguredMin        resourceInfo `json:"configuredMinResource"`
	ConfiguredMax        resourceInfo `json:"configuredMaxResource"`
	EffectiveMin         resourceInfo `json:"effectiveMinResource"`
	EffectiveMax         resourceInfo `json:"effectiveMaxResource"`
}

func (c call) partitionShares(q scheduler.QueueInfo, u scheduler.QueueUsage) partitionShares {
	least, most := q.Config.Capacity, q.Config.Max
	if u.Label != "" {
		least, most = q.Config.ByLabel[u.Label].Capacity, q.Config.ByLabel[u.Label].Max
	}
	return partitionShares{u.Label, sharesOf(u, least), 100 * u.AMShare, c.size(absolute(least)), c.size(absolute(most)), c.size(u.Guarantee), c.size(u.Max)}
}

// absolute returns those of the amounts that are not relative.
func absolute(amounts scheduler.Amounts) (v resource.Vector) {
	for i, amount := range amounts {
		if amount.Unit == scheduler.InAbsolute {
			v[i] = int64(amount.Value)
		}
	}
	return v
}

type usages struct {
	ByPartition []partitionUsage `json:"resourceUsagesByPartition"`
}

type partitionUsage struct {
	Name     string       `json:"partitionName"`
	Used     resourceInfo `json:"used"`
	Reserved resourceInfo `json:"reserved"`
	Pending  resourceInfo `json:"pending"`

	// A parent queue has none of these.
	AMUsed      *resourceInfo `json:"amUsed,omitempty"`
	AMLimit     *resourceInfo `json:"amLimit,omitempty"`
	UserAMLimit *resourceInfo `json:"userAmLimit,omitempty"`
}

func (c call) usage(u scheduler.QueueUsage, userAMLimit resource.Vector) partitionUsage {
	return partitionUsage{u.Label, c.size(u.Used), c.size(u.Reserved), c.size(u.Pending), new(c.size(u.AMUsed)), new(c.size(u.AMLimit)), new(c.size(userAMLimit))}
}

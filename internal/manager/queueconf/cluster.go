package queueconf

import (
	"math"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const (
	keyClass       = "yarn.resourcemanager.scheduler.class"
	capacityPrefix = "yarn.scheduler.capacity."
	fairPrefix     = "yarn.scheduler.fair."
)

func (p *parser) policy() scheduler.Policy {
	switch strings.TrimSuffix(strings.ToLower(p.Class(keyClass, "CapacityScheduler")), "scheduler") {
	case "fifo":
		return scheduler.FIFO
	case "fair":
		return scheduler.Fair
	case "capacity":
	default:
		p.Fail(keyClass, "is not a scheduler that Bobbin has: name Hadoop's CapacityScheduler, FairScheduler or FifoScheduler")
	}
	return scheduler.Capacity
}

// readCluster reads what every policy has.
func (p *parser) readCluster() {
	p.config = scheduler.DefaultConfig(p.policy())
	c := &p.config
	c.Types = conf.ResourceTypes(p.Reader)
	c.MinAllocation = p.allocation("minimum", c.MinAllocation)
	c.MaxAllocation = p.allocation("maximum", c.MaxAllocation)
	c.MaxPriority = int32(p.int("yarn.cluster.max-application-priority", int(c.MaxPriority)))
	c.ACLs = access.ReadAudience(p.Reader).ACLs
	c.Locality.Heartbeat = p.Interval("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", c.Locality.Heartbeat)
	c.Hold.After = max(p.Millis("bobbin.scheduler.hold-after-ms", c.Hold.After), 0)
	c.Hold.Patience = max(p.Millis("bobbin.scheduler.hold-patience-ms", c.Hold.Patience), 0)
}

// allocation reads a bound on containers' sizes. The key in resource-types.xml
// outranks the older one in yarn-site.xml.
func (p *parser) allocation(bound string, v resource.Vector) resource.Vector {
	for i := range p.config.Types.Len() {
		key := "yarn.resource-types." + p.config.Types.At(i).Name + "." + bound + "-allocation"
		if i <= resource.VCores {
			older := "yarn.scheduler." + bound + "-allocation-" + [...]string{resource.Memory: "mb", resource.VCores: "vcores"}[i]
			v[i] = p.Int(older, v[i], math.MinInt32, math.MaxInt32)
			if p.Has(key) && p.Has(older) {
				p.Warn(older, "has no effect, since %s is set", key)
			}
		}
		if text := p.String(key, "-1"); text != "-1" {
			amount, err := parseQuantity(text, p.config.Types.At(i))
			if err != nil {
				p.Fail(key, "%w", err)
			}
			v[i] = amount
		}
	}
	return v
}

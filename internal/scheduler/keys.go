package scheduler

import (
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

const capacityPrefix = "yarn.scheduler.capacity."

// setting is a queue's setting as each scheduler's file spells it, so that a
// message can name what the operator has to edit.
type setting struct{ capacity, fair string }

var (
	keyQueues        = setting{"queues", "queue"}
	keyState         = setting{capacity: "state"}
	keyAutoCreate    = setting{capacity: "auto-queue-creation-v2.enabled"}
	keyCapacity      = setting{"capacity", "minResources"}
	keyMax           = setting{"maximum-capacity", "maxResources"}
	keyWeight        = setting{"capacity", "weight"}
	keyAMShare       = setting{"maximum-am-resource-percent", "maxAMShare"}
	keyUserPercent   = setting{capacity: "minimum-user-limit-percent"}
	keyUserFactor    = setting{capacity: "user-limit-factor"}
	keyMaxApps       = setting{capacity: "maximum-applications"}
	keyRunning       = setting{"max-parallel-apps", "maxRunningApps"}
	keyMaxAllocation = setting{"maximum-allocation", "maxContainerAllocation"}
	keyLifetime      = setting{capacity: "default-application-lifetime"}
	keySubmit        = setting{"acl_submit_applications", "aclSubmitApps"}
	keyLabels        = setting{capacity: "accessible-node-labels"}
	keyDefaultLabel  = setting{capacity: "default-node-label-expression"}
	keyThreshold     = setting{fair: "fairSharePreemptionThreshold"}
	keyRules         = setting{"queue-mappings", "queuePlacementPolicy"}
	keyNodeDelay     = setting{"node-locality-delay", "yarn.scheduler.fair.locality.threshold.node"}
)

// key spells the setting for a queue, or for the cluster if path is empty.
func (s setting) key(policy Policy, path string) string {
	fair := s.capacity == "" || policy == Fair && s.fair != ""
	switch {
	case fair && path == "":
		return s.fair
	case fair:
		return s.fair + " of queue " + path
	case path == "":
		return capacityPrefix + s.capacity
	default:
		return capacityPrefix + path + "." + s.capacity
	}
}

// on returns the setting's variant for a node label.
func (s setting) on(label string) setting {
	if label != "" {
		s.capacity = keyLabels.capacity + "." + label + "." + s.capacity
	}
	return s
}

func (c *Config) either(capacity, fair string) string {
	if c.Policy == Fair {
		return fair
	}
	return capacity
}

func (c *Config) allocationKey(bound string, i int) string {
	switch i {
	case resource.Memory:
		return "yarn.scheduler." + bound + "-allocation-mb"
	case resource.VCores:
		return "yarn.scheduler." + bound + "-allocation-vcores"
	default:
		return "yarn.resource-types." + c.Types.At(i).Name + "." + bound + "-allocation"
	}
}

func (c *Config) userRunningKey(user string) string {
	if _, own := c.UsersRunning[user]; own {
		return c.either(capacityPrefix+"user."+user+".max-parallel-apps", fmt.Sprintf("maxRunningApps of user %q", user))
	}
	return c.either(capacityPrefix+"user.max-parallel-apps", "userMaxAppsDefault")
}

// on returns the queue's share of a partition.
func (q *QueueConfig) on(label string) QueueLabelConfig {
	if label == "" {
		return QueueLabelConfig{Capacity: q.Capacity, Max: q.Max, AMShare: q.AMShare}
	}
	return q.ByLabel[label]
}

func admitsLabel(labels []string, label string) bool {
	return label == "" || slices.Contains(labels, label) || slices.Contains(labels, "*")
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

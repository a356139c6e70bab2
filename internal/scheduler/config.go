package scheduler

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Policy is a way to share the cluster (yarn.resourcemanager.scheduler.class).
type Policy uint8

// The policies.
const (
	FIFO Policy = iota
	Capacity
	Fair
)

func (p Policy) String() string {
	switch p {
	case FIFO:
		return "fifo"
	case Capacity:
		return "capacity"
	default:
		return "fair"
	}
}

// Calculator says which resources are compared. Countable resources such as
// GPUs are never over-committed, whichever is chosen.
type Calculator uint8

// The calculators.
const (
	MemoryCalculator   Calculator = iota // DefaultResourceCalculator: vcores are ignored
	DominantCalculator                   // DominantResourceCalculator
)

// Config is everything that an operator decides. It is plain data: start from
// [DefaultConfig], and do not alter it once a [Scheduler] has it.
//
// In the comments, "C:" gives a key of the Capacity scheduler, below
// yarn.scheduler.capacity, and "F:" an element of the Fair scheduler's
// allocation file or a key below yarn.scheduler.fair. A nil pointer is a key
// that is not set. A policy ignores the fields of the others.
type Config struct {
	Policy Policy
	Types  resource.Types // resource-types.xml

	// MinAllocation is yarn.scheduler.minimum-allocation-mb and -vcores, and
	// yarn.resource-types.NAME.minimum-allocation.
	MinAllocation resource.Vector
	// MaxAllocation is yarn.scheduler.maximum-allocation-mb and -vcores, and
	// yarn.resource-types.NAME.maximum-allocation, where 0 means no maximum.
	MaxAllocation resource.Vector
	// Increment is the step that requests are rounded up to; 0 means the
	// minimum. F: yarn.scheduler.increment-allocation-mb and -vcores.
	Increment resource.Vector

	MaxPriority int32      // yarn.cluster.max-application-priority
	Calculator  Calculator // C: resource-calculator. Fair always counts every resource.
	ACLs        bool       // yarn.acl.enable; when false, everyone may do everything

	// Root is the queue tree. Its name is "root". Under FIFO it has one leaf,
	// which takes every application.
	Root QueueConfig
	// MixedCapacities lets siblings mix percentages, weights and amounts.
	// C: legacy-queue-mode.enabled = false.
	MixedCapacities bool

	MaxApps      int // C: maximum-applications; 0 for no limit
	QueueMaxApps int // C: global-queue-max-application; 0 to share out MaxApps by capacity

	// The defaults of the queues' settings.
	AMShare      float64 // C: maximum-am-resource-percent. F: queueMaxAMShareDefault. -1 for no limit.
	QueueRunning *int    // C: max-parallel-apps. F: queueMaxAppsDefault.
	QueueMax     Amounts // F: queueMaxResourcesDefault
	Order        Order   // F: defaultQueueSchedulingPolicy

	UserRunning  *int           // C: user.max-parallel-apps. F: userMaxAppsDefault.
	UsersRunning map[string]int // C: user.NAME.max-parallel-apps. F: user/maxRunningApps.

	// Rules choose an application's queue; the first that gives one wins.
	// C: queue-mappings, mapping-rule-json. F: queuePlacementPolicy.
	// When none does, Capacity uses the queue that was asked for and Fair refuses.
	Rules []Rule
	// RulesOverride applies Rules even when a queue was asked for, as Fair
	// always does. C: queue-mappings-override.enable.
	RulesOverride bool

	Locality   LocalityConfig
	Hold       HoldConfig
	Preemption PreemptionConfig
}

// LocalityConfig says how long a request waits for a node near its data.
// Hadoop counts the heartbeats that a request lets pass; every node sends one
// in each Heartbeat, which turns the counts into time.
type LocalityConfig struct {
	Heartbeat time.Duration // yarn.resourcemanager.nodemanagers.heartbeat-interval-ms

	NodeDelay int // C: node-locality-delay; 0 or less for no wait
	RackDelay int // C: rack-locality-additional-delay; -1 to derive it from the request

	NodeThreshold float64 // F: locality.threshold.node, a fraction of the cluster; negative for no wait
	RackThreshold float64 // F: locality.threshold.rack

	// NodeWait and RackWait, when positive, replace the above: the wait for a
	// named host, and the further wait for a named rack.
	// F: locality-delay-node-ms and locality-delay-rack-ms.
	NodeWait, RackWait time.Duration
}

// HoldConfig says when room is kept for a large request or a gang that smaller
// requests would otherwise overtake for ever. Hadoop has no keys for it.
type HoldConfig struct {
	After time.Duration // how long a request is overtaken first
	// Patience is how long room is kept in vain before others may have it.
	// 0 keeps no room.
	Patience time.Duration
}

// PreemptionConfig says when containers are killed for a starved queue. Its
// Capacity keys are below yarn.resourcemanager.monitor.capacity.preemption.
type PreemptionConfig struct {
	Enabled        bool          // yarn.resourcemanager.scheduler.monitor.enable. F: preemption.
	Interval       time.Duration // C: monitoring_interval. F: update-interval-ms.
	WaitBeforeKill time.Duration // C: max_wait_before_kill. F: waitTimeBeforeKill.
	PerRound       float64       // C: total_preemption_per_round, a fraction of the cluster
	DeadZone       float64       // C: max_ignored_over_capacity, a fraction of the guarantee
	Utilization    float64       // F: preemption.cluster-utilization-threshold
}

// DefaultConfig returns Hadoop's defaults for a policy.
func DefaultConfig(policy Policy) Config {
	c := Config{
		Policy:        policy,
		MinAllocation: resource.Of(1024, 1),
		MaxAllocation: resource.Of(8192, 4),
		Root:          QueueConfig{Name: "root", Children: []QueueConfig{{Name: "default"}}},
		AMShare:       -1,
		Locality:      LocalityConfig{Heartbeat: time.Second, RackDelay: -1, NodeThreshold: -1, RackThreshold: -1},
		Hold:          HoldConfig{Patience: time.Minute},
		Preemption:    PreemptionConfig{WaitBeforeKill: 15 * time.Second},
	}
	switch policy {
	case FIFO:
		c.Hold.After = 10 * time.Second
	case Capacity:
		c.Root.Children[0].Capacity = Percent(100)
		c.MaxApps, c.AMShare = 10000, 0.1
		c.Locality.NodeDelay = 40
		c.Preemption.Interval, c.Preemption.PerRound, c.Preemption.DeadZone = 3*time.Second, 0.1, 0.1
	case Fair:
		c.Calculator, c.Increment = DominantCalculator, resource.Of(1024, 1)
		c.AMShare, c.Order = 0.5, OrderFair
		c.Rules = []Rule{{Queue: "%specified", Create: true}, {Queue: "root.%user", Create: true}}
		c.Preemption.Interval, c.Preemption.Utilization = 500*time.Millisecond, 0.8
	}
	return c
}

package scheduler

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// QueueConfig describes a queue; see [Config] for the notation. The zero value
// of every field is Hadoop's default, and the scheduler does the inheriting.
type QueueConfig struct {
	Name     string        // one part of a path, without dots
	Children []QueueConfig // C: queues
	Parent   bool          // a parent even without Children. F: type="parent".
	Stopped  bool          // C: state = STOPPED; holds for the queues below too

	// Capacity is the guarantee. C: capacity. F: minResources, where a
	// percentage is of the cluster and not of the parent.
	Capacity Amounts
	// Max is the most that the queue may use. C: maximum-capacity, left unset
	// for -1. F: maxResources.
	Max      Amounts
	ChildMax Amounts  // F: maxChildResources, the Max of queues created below
	Weight   *float64 // F: weight; 1
	AMShare  *float64 // C: maximum-am-resource-percent. F: maxAMShare. -1 for no limit.
	// AllowZeroSum lets the children's percentages add up to 0. C: allow-zero-capacity-sum.
	AllowZeroSum bool

	Labels       []string                    // C: accessible-node-labels; "*" for all; nil inherits
	DefaultLabel string                      // C: default-node-label-expression; inherited
	ByLabel      map[string]QueueLabelConfig // C: accessible-node-labels.LABEL.*

	Order           Order // C: ordering-policy. F: schedulingPolicy.
	SizeBasedWeight bool  // C: ordering-policy.fair.enable-size-based-weight. F: sizebasedweight. Inherited.
	Priority        int32 // C: priority; counts below a parent with OrderPriority

	UserLimitPercent *float64           // C: minimum-user-limit-percent; 100
	UserLimitFactor  *float64           // C: user-limit-factor; 1, and -1 for no limit
	UserWeights      map[string]float64 // C: user-settings.USER.weight; inherited

	MaxApps    *int // C: maximum-applications
	MaxRunning *int // C: max-parallel-apps. F: maxRunningApps.
	// MaxAllocation lowers the cluster's; a 0 inherits. C: maximum-allocation,
	// -mb and -vcores. F: maxContainerAllocation.
	MaxAllocation resource.Vector

	DefaultPriority int32 // C: default-application-priority
	// For these three, 0 inherits and a negative value means none.
	DefaultLifetime time.Duration // C: default-application-lifetime
	MaxLifetime     time.Duration // C: maximum-application-lifetime
	MaxWait         time.Duration // how long an application may wait to start; Bobbin's own

	// An ACL also admits to every queue below. Unset, it is everyone at the
	// root and nobody elsewhere.
	Submit     *ACL // C: acl_submit_applications. F: aclSubmitApps.
	Administer *ACL // C: acl_administer_queue. F: aclAdministerApps.

	// These are inherited. The Fair scheduler's top-level defaults go on the root.
	NoPreemption       *bool          // C: disable_preemption. F: allowPreemptionFrom, negated.
	MinShareTimeout    *time.Duration // F: minSharePreemptionTimeout; never
	FairShareTimeout   *time.Duration // F: fairSharePreemptionTimeout; never
	FairShareThreshold *float64       // F: fairSharePreemptionThreshold; 0.5

	// Auto lets Capacity create queues below this one. Under Fair the rules decide.
	Auto *AutoConfig
}

// QueueLabelConfig is a queue's share of the nodes with one label.
type QueueLabelConfig struct {
	Capacity Amounts  // C: accessible-node-labels.LABEL.capacity
	Max      Amounts  // C: accessible-node-labels.LABEL.maximum-capacity
	AMShare  *float64 // C: accessible-node-labels.LABEL.maximum-am-resource-percent
}

// AutoConfig says how queues are created on demand. The templates' names are ignored.
type AutoConfig struct {
	// Flexible is C: auto-queue-creation-v2.enabled. Its leaves default to a
	// weight of 1, no user limit factor and an AM share of 1, and it may create
	// a parent above them. False is C: auto-create-child-queue.enabled.
	Flexible bool
	// MaxQueues bounds the children; 0 means 1000. C: auto-queue-creation-v2.max-queues,
	// auto-create-child-queue.max-queues.
	MaxQueues int
	// Leaf is C: leaf-queue-template, or auto-queue-creation-v2.template
	// overlaid with .leaf-template.
	Leaf QueueConfig
	// Parent is C: auto-queue-creation-v2.template overlaid with
	// .parent-template. Its own Auto holds the templates of the path PARENT.*.
	Parent QueueConfig
}

// Order says who goes first within a queue.
type Order uint8

// The orders.
const (
	OrderDefault  Order = iota // C: fifo in a leaf, utilization in a parent. F: [Config.Order].
	OrderFIFO                  // leaves only; a parent ignores it
	OrderFair                  // least memory first
	OrderDRF                   // least dominant share first
	OrderPriority              // C: priority-utilization; parents only
)

func (o Order) String() string {
	return [...]string{"utilization", "fifo", "fair", "drf", "priority-utilization"}[min(o, OrderPriority)]
}

// Unit says how an [Amount] is meant.
type Unit uint8

// The units.
const (
	Unset      Unit = iota
	InPercent       // of the parent's, from 0 to 100
	InWeight        // of what the siblings' amounts and percentages leave
	InAbsolute      // in the resource's own unit
)

// Amount is a share of one resource.
type Amount struct {
	Value float64
	Unit  Unit
}

// Amounts holds a share of each resource, in the positions of [Config.Types].
// An unset one is nothing in a guarantee and no limit in a maximum.
type Amounts [resource.MaxTypes]Amount

// Percent returns the same percentage of every resource.
func Percent(percent float64) Amounts { return uniform(Amount{percent, InPercent}) }

// Weight returns the same weight for every resource.
func Weight(weight float64) Amounts { return uniform(Amount{weight, InWeight}) }

// Absolute returns fixed amounts, leaving unset the resources that v lacks.
func Absolute(v resource.Vector) Amounts {
	var a Amounts
	for i, amount := range v {
		if amount != 0 {
			a[i] = Amount{float64(amount), InAbsolute}
		}
	}
	return a
}

func uniform(amount Amount) Amounts {
	var a Amounts
	for i := range a {
		a[i] = amount
	}
	return a
}

// Rule is one placement rule. The Fair scheduler's are written as follows:
//
//	specified                    Queue: "%specified"
//	user                         Queue: "root.%user"
//	primaryGroup                 Queue: "root.%primary_group"
//	secondaryGroupExistingQueue  Queue: "root.%secondary_group"
//	nestedUserQueue              Queue: the inner rule's + ".%user"; CreateParent: the inner rule's create
//	default                      Queue: "root.default", or its queue attribute
//	reject                       Action: Reject
type Rule struct {
	// The rule applies to submissions that match all of these that are not empty.
	User    string
	Group   string // any of the user's
	AppName string

	Action Action
	// Queue is a full path, or starts with a queue's unambiguous short name.
	// These stand for whole parts of it: %user, %primary_group,
	// %secondary_group (the first for which a queue exists), %application,
	// %default, and %specified (the rule is skipped if no queue was asked for).
	Queue        string
	Create       bool   // the leaf may be created
	CreateParent bool   // F: so may its parent. Under Capacity, Create covers both.
	Otherwise    Action // when Queue cannot be used: Skip (also the zero value), PlaceDefault or Reject
}

// Action is what a [Rule] does.
type Action uint8

// The actions.
const (
	Place        Action = iota // put the application in Queue
	Skip                       // go on to the next rule
	PlaceDefault               // put it in %default, at first root.default
	SetDefault                 // make Queue the %default of later rules
	Reject                     // refuse it
)

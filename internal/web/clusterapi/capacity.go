package clusterapi

import (
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// capacityScheduler is the root queue. Hadoop gives it fewer fields than other parents.
type capacityScheduler struct {
	Type string `json:"type"`
	capacityQueue
}

type capacityQueue struct {
	*capacityLeaf
	Name  string `json:"queueName"`
	Path  string `json:"queuePath"`
	State string `json:"state"`
	shares

	NumApplications int          `json:"numApplications"`
	MaxParallelApps int32        `json:"maxParallelApps"`
	Used            resourceInfo `json:"resourcesUsed"`
	MinEffective    resourceInfo `json:"minEffectiveCapacity"`
	MaxEffective    resourceInfo `json:"maxEffectiveCapacity"`
	MaxAllocation   resourceInfo `json:"maximumAllocation"`
	containerCounts
	Capacities struct {
		ByPartition []partitionShares `json:"queueCapacitiesByPartition"`
	} `json:"capacities"`
	Resources usages `json:"resources"`

	Labels       []string `json:"nodeLabels,omitempty"`
	DefaultLabel string   `json:"defaultNodeLabelExpression,omitempty"`
	ACLs         struct {
		ACL []queueACL `json:"queueAcl"`
	} `json:"queueAcls"`
	Priority                int32  `json:"queuePriority"`
	Ordering                string `json:"orderingPolicyInfo"`
	Mode                    string `json:"mode"`
	IsAbsoluteResource      bool   `json:"isAbsoluteResource"`
	QueueType               string `json:"queueType"`
	CreationMethod          string `json:"creationMethod"`
	AutoCreationEligibility string `json:"autoCreationEligibility"`
	AutoCreateChildQueue    bool   `json:"autoCreateChildQueueEnabled"`
	HideReservationQueues   bool   `json:"hideReservationQueues"`

	Children queueList[capacityQueue] `json:"queues,omitzero"`
}

type queueACL struct {
	AccessType string `json:"accessType"`
	List       string `json:"accessControlList"`
}

func (c call) capacityQueue(q scheduler.QueueInfo, parent *scheduler.QueueInfo) capacityQueue {
	info := capacityQueue{
		Name: q.Name, Path: q.Path, State: "RUNNING", shares: sharesOf(q.QueueUsage, q.Config.Capacity),
		NumApplications: q.Apps, MaxParallelApps: limit(q.MaxRunning), containerCounts: countsOf(q),
		Used: c.size(q.Used), MinEffective: c.size(q.Guarantee), MaxEffective: c.size(q.Max), MaxAllocation: c.size(q.MaxAllocation),
		Labels: q.Labels, DefaultLabel: q.DefaultLabel, Priority: q.Priority, Ordering: q.Order.String(),
		Mode: "percentage", QueueType: "parent", CreationMethod: "static", AutoCreationEligibility: "off",
	}
	for _, u := range q.Partitions() {
		info.Capacities.ByPartition = append(info.Capacities.ByPartition, c.partitionShares(q, u))
		usage := c.usage(u, userAMLimit(q, u))
		if !q.Leaf {
			usage.AMUsed, usage.AMLimit, usage.UserAMLimit = nil, nil, nil
		}
		info.Resources.ByPartition = append(info.Resources.ByPartition, usage)
	}
	info.ACLs.ACL = []queueACL{{"ADMINISTER_QUEUE", aclText(q.Config.Administer, parent == nil)}, {"SUBMIT_APP", aclText(q.Config.Submit, parent == nil)}}
	if q.Stopped {
		if info.State = "STOPPED"; q.Apps > 0 {
			info.State = "DRAINING"
		}
	}
	switch q.Config.Capacity[resource.Memory].Unit {
	case scheduler.InWeight:
		info.Mode = "weight"
	case scheduler.InAbsolute:
		info.Mode, info.IsAbsoluteResource = "absolute", true
	default:
	}
	if auto := q.Config.Auto; auto != nil && auto.Flexible {
		info.AutoCreationEligibility = "flexible"
	} else if auto != nil {
		info.AutoCreationEligibility, info.AutoCreateChildQueue = "legacy", true
	}
	legacy := q.Auto && parent.Config.Auto != nil && !parent.Config.Auto.Flexible
	if legacy {
		info.CreationMethod = "dynamicLegacy"
	} else if q.Auto {
		info.CreationMethod = "dynamicFlexible"
	}
	if q.Leaf {
		if info.QueueType, info.capacityLeaf = "leaf", c.capacityLeaf(q, legacy); q.Order == scheduler.OrderDefault {
			info.Ordering = scheduler.OrderFIFO.String()
		}
	}
	for _, child := range q.Children {
		info.Children.Queue = append(info.Children.Queue, c.capacityQueue(child, &q))
	}
	return info
}

func aclText(acl *scheduler.ACL, root bool) string {
	switch {
	case acl == nil && root, acl != nil && acl.Everyone:
		return "*"
	case acl == nil:
		return " "
	}
	return strings.Join(acl.Users, ",") + " " + strings.Join(acl.Groups, ",")
}

type capacityLeaf struct {
	Type                   string  `json:"type"`
	NumActiveApplications  int     `json:"numActiveApplications"`
	NumPendingApplications int     `json:"numPendingApplications"`
	NumContainers          int     `json:"numContainers"`
	MaxApplications        int32   `json:"maxApplications"`
	MaxApplicationsPerUser int32   `json:"maxApplicationsPerUser"`
	UserLimit              float64 `json:"userLimit"`
	UserLimitFactor        float64 `json:"userLimitFactor"`
	Users                  struct {
		User []userInfo `json:"user,omitempty"`
	} `json:"users"`

	AMShare     float64      `json:"configuredMaxAMResourceLimit"`
	AMLimit     resourceInfo `json:"AMResourceLimit"`
	AMUsed      resourceInfo `json:"usedAMResource"`
	UserAMLimit resourceInfo `json:"userAMResourceLimit"`

	PreemptionDisabled           bool  `json:"preemptionDisabled"`
	IntraQueuePreemptionDisabled bool  `json:"intraQueuePreemptionDisabled"`
	DefaultPriority              int32 `json:"defaultPriority"`
	IsAutoCreated                bool  `json:"isAutoCreatedLeafQueue"`
	MaxLifetimeSeconds           int64 `json:"maxApplicationLifetime"`
	DefaultLifetimeSeconds       int64 `json:"defaultApplicationLifetime"`
}

type userInfo struct {
	Name                   string       `json:"username"`
	Weight                 float64      `json:"userWeight"`
	IsActive               bool         `json:"isActive"`
	NumActiveApplications  int          `json:"numActiveApplications"`
	NumPendingApplications int          `json:"numPendingApplications"`
	Used                   resourceInfo `json:"resourcesUsed"`
	AMUsed                 resourceInfo `json:"AMResourceUsed"`
	Limit                  resourceInfo `json:"userResourceLimit"`
	Resources              usages       `json:"resources"`
}

func (c call) capacityLeaf(q scheduler.QueueInfo, autoCreated bool) *capacityLeaf {
	seconds := func(d time.Duration) int64 {
		if d <= 0 {
			return -1
		}
		return int64(d / time.Second)
	}
	leaf := &capacityLeaf{
		Type: "capacitySchedulerLeafQueueInfo", NumActiveApplications: q.ActiveApps, NumPendingApplications: q.PendingApps,
		NumContainers: countsOf(q).AllocatedContainers, MaxApplications: limit(q.MaxApps), MaxApplicationsPerUser: limit(q.MaxUserApps),
		UserLimit: q.UserLimitPercent, UserLimitFactor: q.UserLimitFactor,
		AMShare: q.AMShare, AMLimit: c.size(q.AMLimit), AMUsed: c.size(q.AMUsed), UserAMLimit: c.size(userAMLimit(q, q.QueueUsage)),
		PreemptionDisabled: !q.Preemptable, IntraQueuePreemptionDisabled: true, DefaultPriority: q.DefaultPriority, IsAutoCreated: autoCreated,
		MaxLifetimeSeconds: seconds(q.MaxLifetime), DefaultLifetimeSeconds: seconds(q.DefaultLifetime),
	}
	for _, u := range q.Users {
		usage := scheduler.QueueUsage{Used: u.Used, Pending: u.Pending, Reserved: u.Reserved, AMUsed: u.AMUsed, AMLimit: u.AMLimit}
		leaf.Users.User = append(leaf.Users.User, userInfo{
			Name: u.Name, Weight: u.Weight, IsActive: !u.Pending.IsZero(), NumActiveApplications: u.ActiveApps, NumPendingApplications: u.PendingApps,
			Used: c.size(u.Used), AMUsed: c.size(u.AMUsed), Limit: c.size(u.Limit), Resources: usages{[]partitionUsage{c.usage(usage, u.AMLimit)}},
		})
	}
	return leaf
}

// userAMLimit is the most that any present user's masters may hold.
func userAMLimit(q scheduler.QueueInfo, u scheduler.QueueUsage) (most resource.Vector) {
	if u.Label != "" || len(q.Users) == 0 {
		return u.AMLimit
	}
	for _, user := range q.Users {
		most = most.Max(user.AMLimit)
	}
	return most
}

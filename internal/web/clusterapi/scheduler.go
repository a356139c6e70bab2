package clusterapi

import (
	"encoding/json"
	"math"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

type schedulerBody struct {
	Scheduler struct {
		Info policyInfo `json:"schedulerInfo"`
	} `json:"scheduler"`
}

// policyInfo is written as the one of its fields that is set.
type policyInfo struct {
	Capacity *capacityScheduler
	Fair     *fairScheduler
	FIFO     *fifoScheduler
}

func (p policyInfo) MarshalJSON() ([]byte, error) {
	switch {
	case p.Capacity != nil:
		return json.Marshal(p.Capacity)
	case p.Fair != nil:
		return json.Marshal(p.Fair)
	}
	return json.Marshal(p.FIFO)
}

func (c call) scheduler() (body schedulerBody, _ error) {
	queues, err := c.manager.Queues()
	if err != nil {
		return body, err
	}
	switch info := &body.Scheduler.Info; queues.Policy {
	case scheduler.Capacity:
		info.Capacity = &capacityScheduler{"capacityScheduler", c.capacityQueue(queues.Root, nil)}
	case scheduler.Fair:
		info.Fair = &fairScheduler{"fairScheduler", c.fairQueue(queues.Root, queues.Root.Max)}
	case scheduler.FIFO:
		info.FIFO, err = c.fifo(queues)
	}
	return body, err
}

// limit writes "none" as Hadoop does.
func limit(n int) int32 {
	if n < 0 {
		return math.MaxInt32
	}
	return int32(min(n, math.MaxInt32))
}

type fifoScheduler struct {
	Type              string  `json:"type"`
	State             string  `json:"qstate"`
	Capacity          float32 `json:"capacity"`
	UsedCapacity      float32 `json:"usedCapacity"`
	MinMemoryMB       int64   `json:"minQueueMemoryCapacity"`
	MaxMemoryMB       int64   `json:"maxQueueMemoryCapacity"`
	NumNodes          int     `json:"numNodes"`
	NumContainers     int     `json:"numContainers"`
	TotalNodeCapacity int64   `json:"totalNodeCapacity"`
	UsedNodeCapacity  int64   `json:"usedNodeCapacity"`
	AvailNodeCapacity int64   `json:"availNodeCapacity"`
}

func (c call) fifo(queues manager.Queues) (*fifoScheduler, error) {
	const memory = resource.Memory
	root := queues.Root
	nodes, err := c.manager.Nodes(protocol.NodeRunning)
	return &fifoScheduler{
		Type: "fifoScheduler", State: "RUNNING", Capacity: 1, UsedCapacity: root.AbsoluteUsedCapacity,
		MinMemoryMB: queues.MinAllocation[memory], MaxMemoryMB: root.MaxAllocation[memory], NumNodes: len(nodes), NumContainers: root.Containers,
		TotalNodeCapacity: root.Max[memory], UsedNodeCapacity: root.Used[memory], AvailNodeCapacity: max(root.Max[memory]-root.Used[memory], 0),
	}, err
}

type fairScheduler struct {
	Type string    `json:"type"`
	Root fairQueue `json:"rootQueue"`
}

type fairQueue struct {
	*fairLeaf
	Name        string `json:"queueName"`
	Policy      string `json:"schedulingPolicy"`
	Preemptable bool   `json:"preemptable"`
	MaxApps     int32  `json:"maxApps"`

	Min           resourceInfo `json:"minResources"`
	Max           resourceInfo `json:"maxResources"`
	Used          resourceInfo `json:"usedResources"`
	AMUsed        resourceInfo `json:"amUsedResources"`
	AMMax         resourceInfo `json:"amMaxResources"`
	Demand        resourceInfo `json:"demandResources"`
	SteadyFair    resourceInfo `json:"steadyFairResources"`
	Fair          resourceInfo `json:"fairResources"`
	Cluster       resourceInfo `json:"clusterResources"`
	Reserved      resourceInfo `json:"reservedResources"`
	MaxAllocation resourceInfo `json:"maxContainerAllocation"`
	containerCounts

	Children queueList[fairQueue] `json:"childQueues,omitzero"`
}

type fairLeaf struct {
	Type           string `json:"type"`
	NumActiveApps  int    `json:"numActiveApps"`
	NumPendingApps int    `json:"numPendingApps"`
}

type queueList[Queue any] struct {
	Queue []Queue `json:"queue"`
}

type containerCounts struct {
	AllocatedContainers int `json:"allocatedContainers"`
	PendingContainers   int `json:"pendingContainers"`
	ReservedContainers  int `json:"reservedContainers"`
}

func countsOf(q scheduler.QueueInfo) (n containerCounts) {
	for _, u := range q.Partitions() {
		n = containerCounts{n.AllocatedContainers + u.Containers, n.PendingContainers + u.PendingContainers, n.ReservedContainers + u.ReservedContainers}
	}
	return n
}

func (c call) fairQueue(q scheduler.QueueInfo, cluster resource.Vector) fairQueue {
	info := fairQueue{
		Name: q.Path, Policy: "fair", Preemptable: q.Config.NoPreemption == nil || !*q.Config.NoPreemption, MaxApps: limit(q.MaxRunning),
		Min: c.size(q.Guarantee), Max: c.size(q.Max), Used: c.size(q.Used), AMUsed: c.size(q.AMUsed), AMMax: c.size(q.AMLimit),
		Demand: c.size(q.Used.Add(q.Pending)), SteadyFair: c.size(q.SteadyShare), Fair: c.size(q.FairShare), Cluster: c.size(cluster),
		Reserved: c.size(q.Reserved), MaxAllocation: c.size(q.MaxAllocation), containerCounts: countsOf(q),
	}
	switch q.Order {
	case scheduler.OrderFIFO:
		info.Policy = "FIFO"
	case scheduler.OrderDRF:
		info.Policy = "DRF"
	default:
	}
	if q.Leaf {
		info.fairLeaf = &fairLeaf{"fairSchedulerLeafQueueInfo", q.ActiveApps, q.PendingApps}
	}
	if len(q.Children) > 0 {
		info.Children.Queue = wire.Each(q.Children, func(child scheduler.QueueInfo) fairQueue { return c.fairQueue(child, cluster) })
	}
	return info
}

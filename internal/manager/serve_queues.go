package manager

import (
	"context"
	"math"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

func (m *Manager) getQueueInfo(_ context.Context, caller ipc.Caller, req *yarnpb.GetQueueInfoRequest) (*yarnpb.GetQueueInfoResponse, error) {
	var (
		queue   scheduler.QueueInfo
		found   bool
		encoder queueEncoder
	)
	if err := m.do(func(c *core.Core) error {
		queue, found = c.Queue(req.GetQueueName())
		encoder = queueEncoder{policy: c.Policy(), tallies: c.Tallies()}
		return nil
	}); err != nil || !found {
		// Java's client takes an answer without a queue to mean that there is none.
		return &yarnpb.GetQueueInfoResponse{}, err
	}
	depth := 0
	if req.GetIncludeChildQueues() {
		if depth = 1; req.GetRecursive() {
			depth = math.MaxInt
		}
	}
	info := encoder.encode(queue, depth)
	if req.GetIncludeApplications() {
		reports, err := m.Apps(Filter{Queues: []string{queue.Path}, States: []protocol.AppState{protocol.AppAccepted, protocol.AppRunning}})
		if err != nil {
			return nil, err
		}
		info.Applications = m.encodeReports(caller, reports)
	}
	return &yarnpb.GetQueueInfoResponse{QueueInfo: info}, nil
}

type queueEncoder struct {
	policy  scheduler.Policy
	tallies map[string]core.Tally
}

// schedulerTypes are the names by which Hadoop's queue command picks its layout.
var schedulerTypes = [...]string{scheduler.FIFO: "FifoScheduler", scheduler.Capacity: "CapacityScheduler", scheduler.Fair: "FairScheduler"}

// encode describes a queue and those up to depth levels below it.
func (e queueEncoder) encode(q scheduler.QueueInfo, depth int) *yarnpb.QueueInfo {
	maxRunning := int32(math.MaxInt32)
	if q.MaxRunning >= 0 {
		maxRunning = int32(min(q.MaxRunning, math.MaxInt32))
	}
	info := &yarnpb.QueueInfo{
		QueueName:                    &q.Name,
		QueuePath:                    &q.Path,
		SchedulerType:                &schedulerTypes[e.policy],
		State:                        queueState(q),
		Capacity:                     &q.Capacity,
		MaximumCapacity:              &q.MaxCapacity,
		CurrentCapacity:              &q.UsedCapacity,
		Weight:                       new(float32(q.Weight)),
		AccessibleNodeLabels:         q.Labels,
		PreemptionDisabled:           new(!q.Preemptable),
		IntraQueuePreemptionDisabled: new(true),
		MaxParallelApps:              &maxRunning,
		QueueStatistics:              e.statistics(q),
	}
	if q.DefaultLabel != "" {
		info.DefaultNodeLabelExpression = &q.DefaultLabel
	}
	if e.policy == scheduler.Fair {
		info.QueueName, info.MaxRunningApp = &q.Path, &maxRunning
		info.MinResourceMemory, info.MinResourceVCore = split(q.Guarantee)
		info.MaxResourceMemory, info.MaxResourceVCore = split(q.Max)
		info.ReservedResourceMemory, info.ReservedResourceVCore = split(q.Reserved)
		info.SteadyFairShareMemory, info.SteadyFairShareVCore = split(q.SteadyShare)
	}
	if depth > 0 {
		for _, child := range q.Children {
			info.ChildQueues = append(info.ChildQueues, e.encode(child, depth-1))
		}
	}
	return info
}

func queueState(q scheduler.QueueInfo) *yarnpb.QueueState {
	switch {
	case !q.Stopped:
		return yarnpb.QueueState_Q_RUNNING.Enum()
	case q.Apps > 0:
		return yarnpb.QueueState_Q_DRAINING.Enum()
	default:
		return yarnpb.QueueState_Q_STOPPED.Enum()
	}
}

func split(v resource.Vector) (memoryMB *int64, vcores *int32) {
	return &v[resource.Memory], new(int32(min(v[resource.VCores], math.MaxInt32)))
}

func (e queueEncoder) statistics(q scheduler.QueueInfo) *yarnpb.QueueStatistics {
	tally, free := e.tallies[q.Path], q.Max.Sub(q.Used).Max(resource.Vector{})
	return &yarnpb.QueueStatistics{
		NumAppsSubmitted:    &tally.Submitted,
		NumAppsRunning:      new(int64(q.ActiveApps)),
		NumAppsPending:      new(int64(q.PendingApps)),
		NumAppsCompleted:    &tally.Completed,
		NumAppsKilled:       &tally.Killed,
		NumAppsFailed:       &tally.Failed,
		NumActiveUsers:      new(int64(len(q.Users))),
		AvailableMemoryMb:   &free[resource.Memory],
		AllocatedMemoryMb:   &q.Used[resource.Memory],
		PendingMemoryMb:     &q.Pending[resource.Memory],
		ReservedMemoryMb:    &q.Reserved[resource.Memory],
		AvailableVCores:     &free[resource.VCores],
		AllocatedVCores:     &q.Used[resource.VCores],
		PendingVCores:       &q.Pending[resource.VCores],
		ReservedVCores:      &q.Reserved[resource.VCores],
		AllocatedContainers: new(int64(q.Containers)),
		PendingContainers:   new(int64(q.PendingContainers)),
		ReservedContainers:  new(int64(q.ReservedContainers)),
	}
}

func (m *Manager) getQueueUserAcls(ctx context.Context, caller ipc.Caller, _ *yarnpb.GetQueueUserAclsInfoRequest) (*yarnpb.GetQueueUserAclsInfoResponse, error) {
	answer := &yarnpb.GetQueueUserAclsInfoResponse{}
	return answer, m.as(ctx, caller, func(c *core.Core, user scheduler.User) error {
		root, _ := c.Queue("root")
		for queues := []scheduler.QueueInfo{root}; len(queues) > 0; queues = append(queues[1:], queues[0].Children...) {
			rights := &yarnpb.QueueUserACLInfo{QueueName: new(queues[0].Path)}
			submit, administer := c.QueueRights(user, queues[0].Path)
			if submit {
				rights.UserAcls = append(rights.UserAcls, yarnpb.QueueACL_QACL_SUBMIT_APPLICATIONS)
			}
			if administer {
				rights.UserAcls = append(rights.UserAcls, yarnpb.QueueACL_QACL_ADMINISTER_QUEUE)
			}
			answer.QueueUserAcls = append(answer.QueueUserAcls, rights)
		}
		return nil
	})
}

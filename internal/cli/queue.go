package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

func newQueue() *cobra.Command {
	return asYarn(&cobra.Command{Use: "queue", Short: "Show a queue", Example: "  bobbin queue -status root.default"},
		option{name: "status", value: "QUEUE", help: "show a queue, by its name or its path", do: showQueue},
	)
}

// queueJSON takes its names from YARN's REST API. Capacities are percentages.
type queueJSON struct {
	Name               string   `json:"queueName"`
	Path               string   `json:"queuePath"`
	Scheduler          string   `json:"scheduler"`
	State              string   `json:"state"`
	Capacity           float64  `json:"capacity"`
	UsedCapacity       float64  `json:"usedCapacity"`
	MaxCapacity        float64  `json:"maxCapacity"`
	Weight             float32  `json:"weight"`
	Labels             []string `json:"nodeLabels"`
	PreemptionDisabled bool     `json:"preemptionDisabled"`
}

func showQueue(c *yarnCall) error {
	name := c.value("status")
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetQueueInfo, &yarnpb.GetQueueInfoRequest{QueueName: &name})
	if err != nil {
		return err
	}
	q := resp.GetQueueInfo()
	if q == nil {
		return c.refuse("Cannot get queue from RM by queueName = %s, please check.", name)
	}
	state := strings.TrimPrefix(q.GetState().String(), "Q_")
	c.printf("Queue Information : \n")
	if q.SchedulerType != nil {
		c.printf("Scheduler Name : %s\n", q.GetSchedulerType())
	}
	c.printf("Queue Name : %s\n", q.GetQueueName())
	if q.GetSchedulerType() == "FairScheduler" {
		c.printFairQueue(q, state)
	} else {
		c.printCapacityQueue(q, state)
	}
	return c.printJSON(queueJSON{
		Name: q.GetQueueName(), Path: q.GetQueuePath(), Scheduler: q.GetSchedulerType(), State: state,
		Capacity: percent(q.GetCapacity()), UsedCapacity: percent(q.GetCurrentCapacity()), MaxCapacity: percent(q.GetMaximumCapacity()),
		Weight: q.GetWeight(), Labels: nonNil(q.GetAccessibleNodeLabels()), PreemptionDisabled: q.GetPreemptionDisabled(),
	})
}

func (c *yarnCall) printCapacityQueue(q *yarnpb.QueueInfo, state string) {
	// Hadoop writes no zero before the point.
	decimal := func(n float32) string { return strings.TrimPrefix(fmt.Sprintf("%.2f", n), "0") }
	c.printf("Queue Path : %s\n", q.GetQueuePath())
	c.field("State", state)
	c.field("Capacity", decimal(q.GetCapacity()*100)+"%")
	c.field("Current Capacity", decimal(q.GetCurrentCapacity()*100)+"%")
	c.field("Maximum Capacity", decimal(q.GetMaximumCapacity()*100)+"%")
	c.field("Weight", decimal(q.GetWeight()))
	c.field("Maximum Parallel Apps", q.GetMaxParallelApps())
	c.field("Default Node Label expression", cmp.Or(q.GetDefaultNodeLabelExpression(), wire.DefaultPartition))
	c.field("Accessible Node Labels", strings.Join(q.GetAccessibleNodeLabels(), ","))
	c.printSwitch("Preemption", q.PreemptionDisabled)
	c.printSwitch("Intra-queue Preemption", q.IntraQueuePreemptionDisabled)
}

func (c *yarnCall) printFairQueue(q *yarnpb.QueueInfo, state string) {
	const amount = "\t%s : <memory : %d, vCores:%d>\n"
	c.field("Weight", fmt.Sprintf("%.2f", q.GetWeight()))
	c.field("State", state)
	c.printf(amount, "MinResource", q.GetMinResourceMemory(), q.GetMinResourceVCore())
	c.printf(amount, "MaxResource", q.GetMaxResourceMemory(), q.GetMaxResourceVCore())
	c.printf(amount, "ReservedResource", q.GetReservedResourceMemory(), q.GetReservedResourceVCore())
	c.printf(amount, "SteadyFairShare", q.GetSteadyFairShareMemory(), q.GetSteadyFairShareVCore())
	c.printSwitch("Queue Preemption", q.PreemptionDisabled) // which Hadoop prints the wrong way round
}

func (c *yarnCall) printSwitch(name string, disabled *bool) {
	switch {
	case disabled == nil:
	case *disabled:
		c.field(name, "disabled")
	default:
		c.field(name, "enabled")
	}
}

package cli

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

func newQueue() *cobra.Command {
	return asYarn(&cobra.Command{Use: "queue", Short: "List and show queues", Example: "  bobbin queue -list all\n  bobbin queue -status root.default"},
		option{name: "list", value: "QUEUE", help: "list a queue's children, or with \"all\", every queue", do: listQueues, complete: either(words("all"), queueNames)},
		option{name: "status", value: "QUEUE", help: "show a queue, by its name or its path", do: showQueue, complete: queueNames},
		option{name: "subClusterId", refusal: noFederation},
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

func queueJSONOf(q *yarnpb.QueueInfo) queueJSON {
	return queueJSON{
		Name: q.GetQueueName(), Path: q.GetQueuePath(), Scheduler: q.GetSchedulerType(), State: queueState(q),
		Capacity: percent(q.GetCapacity()), UsedCapacity: percent(q.GetCurrentCapacity()), MaxCapacity: percent(q.GetMaximumCapacity()),
		Weight: q.GetWeight(), Labels: nonNil(q.GetAccessibleNodeLabels()), PreemptionDisabled: q.GetPreemptionDisabled(),
	}
}

func queueState(q *yarnpb.QueueInfo) string { return strings.TrimPrefix(q.GetState().String(), "Q_") }

// decimal writes no zero before the point, as Hadoop does.
func decimal(n float32) string { return strings.TrimPrefix(fmt.Sprintf("%.2f", n), "0") }

// queue returns nil if there is no such queue.
func (c *yarnCall) queue(name string, withDescendants bool) (*yarnpb.QueueInfo, error) {
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetQueueInfo,
		&yarnpb.GetQueueInfoRequest{QueueName: &name, IncludeChildQueues: &withDescendants, Recursive: &withDescendants})
	return resp.GetQueueInfo(), err
}

// descendants lists each queue below q before its own children.
func descendants(q *yarnpb.QueueInfo) (all []*yarnpb.QueueInfo) {
	for _, child := range q.GetChildQueues() {
		all = append(append(all, child), descendants(child)...)
	}
	return all
}

func listQueues(c *yarnCall) error {
	name := c.value("list")
	all := strings.EqualFold(name, "all")
	if all {
		name = "root"
	}
	parent, err := c.queue(name, true)
	if err != nil {
		return err
	} else if parent == nil {
		return c.refuse("Cannot get any queues under %s from RM,please check.", name)
	}
	queues := parent.GetChildQueues()
	if all {
		queues = descendants(parent)
	}
	rows := [][]string{{"Queue Name", "Queue Path", "State", "Capacity", "Current Capacity", "Maximum Capacity", "Weight", "Maximum Parallel Apps"}}
	for _, q := range queues {
		rows = append(rows, []string{
			text.Line(q.GetQueueName()), text.Line(q.GetQueuePath()), queueState(q), decimal(q.GetCapacity()*100) + "%",
			decimal(q.GetCurrentCapacity()*100) + "%", decimal(q.GetMaximumCapacity()*100) + "%", decimal(q.GetWeight()), fmt.Sprint(q.GetMaxParallelApps()),
		})
	}
	c.printBox(fmt.Sprint(len(queues), " queues were found"), rows)
	return c.printJSON(nonNil(wire.Each(queues, queueJSONOf)))
}

// printBox draws Hadoop's ruled table, with each cell centred. The first row is the heading.
func (c *yarnCall) printBox(title string, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell)+2)
		}
	}
	centre := func(cell string, width int) string {
		spare := max(width-utf8.RuneCountInString(cell), 0)
		return strings.Repeat(" ", spare/2) + cell + strings.Repeat(" ", spare-spare/2)
	}
	rule := strings.Join(wire.Each(widths, func(width int) string { return strings.Repeat("-", width) }), "+")
	c.printf("+%s+\n|%s|\n+%s+\n", strings.Repeat("-", len(rule)), centre(title, len(rule)), rule)
	for n, row := range rows {
		for i, cell := range row {
			c.printf("|%s", centre(cell, widths[i]))
		}
		if c.printf("|\n"); n == 0 || n == len(rows)-1 {
			c.printf("+%s+\n", rule)
		}
	}
}

func showQueue(c *yarnCall) error {
	q, err := c.queue(c.value("status"), false)
	if err != nil {
		return err
	} else if q == nil {
		return c.refuse("Cannot get queue from RM by queueName = %s, please check.", c.value("status"))
	}
	state := queueState(q)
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
	return c.printJSON(queueJSONOf(q))
}

func (c *yarnCall) printCapacityQueue(q *yarnpb.QueueInfo, state string) {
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

package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func newNode() *cobra.Command {
	cmd := asYarn(&cobra.Command{
		Use:     "node",
		Short:   "List, show, drain and resume nodes",
		Example: "  bobbin node -list -all\n  bobbin node -status worker1:45454\n  bobbin node drain worker1 --wait\n  bobbin node resume worker1",
	},
		option{name: "list", help: "list the running nodes", do: listNodes, with: []string{"all", "states", "showDetails"}},
		option{name: "all", help: "with -list: those in any state"},
		option{name: "states", value: "STATE,...", help: "with -list: those in these states", complete: nodeStateNames},
		option{name: "showDetails", help: "with -list: add each node's resources"},
		option{name: "status", value: "HOST:PORT", help: "show a node", do: showNode, complete: nodeNames},
	)
	cmd.AddCommand(newNodeDrain(), newNodeResume())
	for _, verb := range cmd.Commands() {
		verb.ValidArgsFunction = nodeNames.forCobra
	}
	return cmd
}

// nodeJSON takes its names from YARN's REST API.
type nodeJSON struct {
	ID              string   `json:"id"`
	Rack            string   `json:"rack"`
	State           string   `json:"state"`
	HTTPAddress     string   `json:"nodeHTTPAddress"`
	Labels          []string `json:"nodeLabels"`
	HealthReport    string   `json:"healthReport"`
	HealthMillis    int64    `json:"lastHealthUpdate"`
	Containers      int32    `json:"numContainers"`
	UsedMB          int64    `json:"usedMemoryMB"`
	AvailableMB     int64    `json:"availMemoryMB"`
	UsedVCores      int64    `json:"usedVirtualCores"`
	AvailableVCores int64    `json:"availableVirtualCores"`

	Drain *drainJSON `json:"drain,omitempty"` // with -status
}

func nodeJSONOf(r protocol.NodeReport) nodeJSON {
	free := r.Capacity.Sub(r.Granted)
	n := nodeJSON{
		ID: r.ID.String(), Rack: r.Rack, State: r.State.String(), HTTPAddress: wire.HTTPAddress(r.ID, r.HTTPPort), Labels: []string{},
		HealthReport: r.Health.Report, HealthMillis: wire.Millis(r.Health.Checked), Containers: r.Containers,
		UsedMB: r.Granted[resource.Memory], AvailableMB: free[resource.Memory], UsedVCores: r.Granted[resource.VCores], AvailableVCores: free[resource.VCores],
	}
	if r.Label != "" {
		n.Labels = []string{r.Label}
	}
	return n
}

func listNodes(c *yarnCall) error {
	var states []protocol.NodeState
	for _, name := range c.list("states") {
		state, err := protocol.ParseNodeState(name)
		if err != nil {
			return err
		}
		states = append(states, state)
	}
	if c.has("all") {
		states = nil
	} else if len(states) == 0 {
		states = []protocol.NodeState{protocol.NodeRunning}
	}
	reports, codec, err := c.cluster.Nodes(c.ctx, states...)
	if err != nil {
		return err
	}
	const row = "%16v\t%15v\t%17v\t%28v\n"
	c.printf("Total Nodes:%d\n", len(reports))
	c.printf(row, "Node-Id", "Node-State", "Node-Http-Address", "Number-of-Running-Containers")
	for _, r := range reports {
		c.printf(row, r.ID, r.State, wire.HTTPAddress(r.ID, r.HTTPPort), r.Containers)
		if c.has("showDetails") {
			c.printf("Detailed Node Information :\n")
			c.field("Configured Resources", hadoopResource(r.Capacity, codec.Types))
			c.field("Allocated Resources", hadoopResource(r.Granted, codec.Types))
			c.printUsage(r.Usage)
			c.field("Node-Labels", r.Label)
		}
	}
	return c.printJSON(nonNil(wire.Each(reports, nodeJSONOf)))
}

func showNode(c *yarnCall) error {
	node, err := id.ParseNode(c.value("status"))
	if err != nil {
		return err
	}
	reports, _, err := c.cluster.Nodes(c.ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(reports, func(r protocol.NodeReport) bool { return r.ID == node })
	if i < 0 {
		if err := c.refuse("Could not find the node report for node id : %v", node); c.has("json") {
			return err
		}
		return nil // as Hadoop's does
	}
	r := reports[i]
	drains, err := c.cluster.Drains(c.ctx, node)
	if err != nil {
		return err
	}
	c.printf("Node Report : \n")
	c.field("Node-Id", r.ID)
	c.field("Rack", r.Rack)
	c.field("Node-State", r.State)
	c.field("Node-Http-Address", wire.HTTPAddress(r.ID, r.HTTPPort))
	checked := r.Health.Checked
	c.field("Last-Health-Update", fmt.Sprintf("%s:%02d%s", checked.Format("Mon 02/Jan/06 03:04:05"), checked.Nanosecond()/1e6, checked.Format("MST")))
	c.field("Health-Report", r.Health.Report)
	c.field("Containers", r.Containers)
	c.field("Memory-Used", fmt.Sprint(r.Granted[resource.Memory], "MB"))
	c.field("Memory-Capacity", fmt.Sprint(r.Capacity[resource.Memory], "MB"))
	c.field("CPU-Used", fmt.Sprint(r.Granted[resource.VCores], " vcores"))
	c.field("CPU-Capacity", fmt.Sprint(r.Capacity[resource.VCores], " vcores"))
	c.field("Node-Labels", r.Label)
	c.field("Node Attributes", "")
	c.printUsage(r.Usage)
	c.printf("\n")
	status := nodeJSONOf(r)
	for _, d := range drains {
		c.printf("%s\n", paragraph(describeDrain(d)))
		status.Drain = new(drainJSONOf(d))
	}
	return c.printJSON(status)
}

func (c *yarnCall) printUsage(u protocol.NodeUsage) {
	const format = "\tResource Utilization by %s : PMem:%d MB, VMem:%d MB, VCores:%.2f\n"
	c.printf(format, "Node", u.Machine.MemoryMB, u.Machine.VirtualMB, u.Machine.Cores)
	c.printf(format, "Containers", u.Containers.MemoryMB, u.Containers.VirtualMB, u.Containers.Cores)
}

// hadoopResource writes an amount as Hadoop does.
func hadoopResource(v resource.Vector, types resource.Types) string {
	s := fmt.Appendf(nil, "<memory:%d, vCores:%d", v[resource.Memory], v[resource.VCores])
	for i := resource.VCores + 1; i < types.Len(); i++ {
		if v[i] != 0 {
			s = fmt.Appendf(s, ", %s: %d%s", types.At(i).Name, v[i], types.At(i).Unit)
		}
	}
	return string(s) + ">"
}

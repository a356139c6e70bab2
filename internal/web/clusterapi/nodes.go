package clusterapi

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

type nodesBody struct {
	Nodes struct {
		Node []nodeInfo `json:"node,omitempty"`
	} `json:"nodes"`
}

type nodeBody struct {
	Node nodeInfo `json:"node"`
}

type nodeInfo struct {
	ID               string   `json:"id"`
	State            string   `json:"state"`
	Rack             string   `json:"rack"`
	HostName         string   `json:"nodeHostName"`
	HTTPAddress      string   `json:"nodeHTTPAddress"`
	Version          string   `json:"version"`
	Labels           []string `json:"nodeLabels,omitempty"`
	HealthReport     string   `json:"healthReport"`
	LastHealthUpdate int64    `json:"lastHealthUpdate"`

	NumContainers         int32        `json:"numContainers"`
	UsedMemoryMB          int64        `json:"usedMemoryMB"`
	AvailMemoryMB         int64        `json:"availMemoryMB"`
	UsedVirtualCores      int64        `json:"usedVirtualCores"`
	AvailableVirtualCores int64        `json:"availableVirtualCores"`
	UsedResource          resourceInfo `json:"usedResource"`
	AvailableResource     resourceInfo `json:"availableResource"`
	TotalResource         resourceInfo `json:"totalResource"`
	MemUtilization        int64        `json:"memUtilization"`
	CPUUtilization        int64        `json:"cpuUtilization"`
	Utilization           utilization  `json:"resourceUtilization"`

	// There are no opportunistic containers, allocation tags or attributes.
	NumRunningOpportContainers int    `json:"numRunningOpportContainers"`
	UsedMemoryOpportGB         int    `json:"usedMemoryOpportGB"`
	UsedVirtualCoresOpport     int    `json:"usedVirtualCoresOpport"`
	NumQueuedContainers        int    `json:"numQueuedContainers"`
	AllocationTags             object `json:"allocationTags"`
	Attributes                 object `json:"nodeAttributesInfo"`
}

type utilization struct {
	NodePhysicalMB       int32   `json:"nodePhysicalMemoryMB"`
	NodeVirtualMB        int32   `json:"nodeVirtualMemoryMB"`
	NodeCPU              float32 `json:"nodeCPUUsage"`
	ContainersPhysicalMB int32   `json:"aggregatedContainersPhysicalMemoryMB"`
	ContainersVirtualMB  int32   `json:"aggregatedContainersVirtualMemoryMB"`
	ContainersCPU        float32 `json:"containersCPUUsage"`
}

func (c call) nodes() (body nodesBody, _ error) {
	states, err := rest.ParseItems(c.URL.Query(), protocol.ParseNodeState, "states")
	if err != nil {
		return body, err
	}
	reports, err := c.manager.Nodes(states...)
	body.Nodes.Node = wire.Each(reports, c.nodeInfo)
	return body, err
}

func (c call) node() (nodeBody, error) {
	node, err := rest.Parse(c.Request, "node", id.ParseNode)
	if err != nil {
		return nodeBody{}, err
	}
	report, found, err := c.manager.Node(node)
	if !found {
		return nodeBody{}, cmp.Or(err, rest.NotFound("no node %v has registered", node))
	}
	return nodeBody{c.nodeInfo(report)}, nil
}

// free is the room that a node offers now.
func free(r protocol.NodeReport) resource.Vector {
	if r.State != protocol.NodeRunning {
		return resource.Vector{}
	}
	return r.Capacity.Sub(r.Granted).Max(resource.Vector{})
}

func (c call) nodeInfo(r protocol.NodeReport) nodeInfo {
	const memory, cores = resource.Memory, resource.VCores
	room, all, ours := free(r), r.Usage.Machine, r.Usage.Containers
	info := nodeInfo{
		ID: r.ID.String(), State: r.State.String(), Rack: r.Rack, HostName: r.ID.Host, Version: r.Version,
		HealthReport: r.Health.Report, LastHealthUpdate: wire.Millis(r.Health.Checked), NumContainers: r.Containers,

		UsedMemoryMB: r.Granted[memory], AvailMemoryMB: room[memory], UsedVirtualCores: r.Granted[cores], AvailableVirtualCores: room[cores],
		UsedResource: c.size(r.Granted), AvailableResource: c.size(room), TotalResource: c.size(r.Capacity),
		MemUtilization: percent(float64(all.MemoryMB), r.Capacity[memory]), CPUUtilization: percent(float64(all.Cores), r.Capacity[cores]),
		Utilization: utilization{all.MemoryMB, all.VirtualMB, all.Cores, ours.MemoryMB, ours.VirtualMB, ours.Cores},
	}
	if !r.State.Gone() {
		info.HTTPAddress = wire.HTTPAddress(r.ID, r.HTTPPort)
	}
	if r.Label != "" {
		info.Labels = []string{r.Label}
	}
	return info
}

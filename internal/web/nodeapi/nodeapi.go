// Package nodeapi is a node's part of YARN's REST API, with Hadoop's paths and field names.
package nodeapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/node/logs"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

// Root is the path that all routes start with.
const Root = "/ws/v1/node"

// Node is what the API shows.
type Node struct {
	Started time.Time
	Types   resource.Types
	Kills   bool // a container that outgrows its memory
	Logs    *logs.Store
	Survey  func() core.Survey
	// Viewer returns a check that refuses the applications that a request may not look into.
	Viewer func(*http.Request) func(id.App) error
}

// Routes returns the API.
func (n Node) Routes() []rest.Route {
	const container = Root + "/containers/{container}"
	return []rest.Route{
		rest.Get(Root, "The same as info", n.info),
		rest.Get(Root+"/info", "The node's size, version and health", n.info),
		rest.Get(Root+"/apps", "The applications that have files or containers here", n.apps, "state", "user"),
		rest.Get(Root+"/apps/{app}", "One application", n.app),
		rest.Get(Root+"/containers", "The containers that the caller may look at", n.containers),
		rest.Get(container, "One container", n.container),
		rest.Get(container+"/logs", "A container's log files", n.logFiles),
		rest.Get(container+"/logs/{file...}", "One log file: with size, its first bytes, or its last if negative", n.logFile, "size"),
		rest.Get(Root+"/containerlogs/{container}/{file...}", "The older path of one log file", n.logFile, "size"),
	}
}

type infoBody struct {
	NodeInfo nodeInfo `json:"nodeInfo"`
}

type nodeInfo struct {
	ID             string `json:"id"`
	HostName       string `json:"nodeHostName"`
	StartupTime    int64  `json:"nmStartupTime"`
	Healthy        bool   `json:"nodeHealthy"`
	HealthReport   string `json:"healthReport"`
	LastUpdateTime int64  `json:"lastNodeUpdateTime"`

	PhysicalMB    int64  `json:"totalPmemAllocatedContainersMB"`
	VirtualMB     int64  `json:"totalVmemAllocatedContainersMB"`
	VCores        int64  `json:"totalVCoresAllocatedContainers"`
	PhysicalCheck bool   `json:"pmemCheckEnabled"`
	VirtualCheck  bool   `json:"vmemCheckEnabled"`
	ResourceTypes string `json:"resourceTypes"`

	Version              string `json:"nodeManagerVersion"`
	BuildVersion         string `json:"nodeManagerBuildVersion"`
	VersionBuiltOn       string `json:"nodeManagerVersionBuiltOn"`
	HadoopVersion        string `json:"hadoopVersion"`
	HadoopBuildVersion   string `json:"hadoopBuildVersion"`
	HadoopVersionBuiltOn string `json:"hadoopVersionBuiltOn"`
}

func (n Node) info(*http.Request) (infoBody, error) {
	s := n.Survey()
	names := make([]string, n.Types.Len())
	for i := range names {
		t := n.Types.At(i)
		if names[i] = t.Name; t.Unit != "" {
			names[i] += " (unit=" + t.Unit + ")"
		}
	}
	return infoBody{nodeInfo{
		ID: s.Node.String(), HostName: s.Node.Host, StartupTime: n.Started.UnixMilli(),
		Healthy: !s.Health.Sick, HealthReport: s.Health.Report, LastUpdateTime: time.Now().UnixMilli(),
		PhysicalMB: s.Capacity[resource.Memory], VirtualMB: s.Capacity[resource.Memory], VCores: s.Capacity[resource.VCores],
		PhysicalCheck: n.Kills, ResourceTypes: strings.Join(names, ", "),
		Version: wire.Version, BuildVersion: wire.Version, HadoopVersion: wire.Version, HadoopBuildVersion: wire.Version,
	}}, nil
}

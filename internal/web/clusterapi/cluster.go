package clusterapi

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

type infoBody struct {
	ClusterInfo clusterInfo `json:"clusterInfo"`
}

type clusterInfo struct {
	ID                            int64  `json:"id"`
	StartedOn                     int64  `json:"startedOn"`
	State                         string `json:"state"`
	HAState                       string `json:"haState"`
	RMStateStoreName              string `json:"rmStateStoreName"`
	ResourceManagerVersion        string `json:"resourceManagerVersion"`
	ResourceManagerBuildVersion   string `json:"resourceManagerBuildVersion"`
	ResourceManagerVersionBuiltOn string `json:"resourceManagerVersionBuiltOn"`
	HadoopVersion                 string `json:"hadoopVersion"`
	HadoopBuildVersion            string `json:"hadoopBuildVersion"`
	HadoopVersionBuiltOn          string `json:"hadoopVersionBuiltOn"`
	HAZooKeeperConnectionState    string `json:"haZooKeeperConnectionState"`
}

func info(d *manager.Daemon) infoBody {
	started, haState := d.Started().UnixMilli(), "STANDBY"
	if m, err := d.Active(); err == nil {
		started, haState = m.Started(), "ACTIVE"
	}
	return infoBody{clusterInfo{
		ID: started, StartedOn: started, State: "STARTED", HAState: haState, RMStateStoreName: "raft",
		ResourceManagerVersion: wire.Version, ResourceManagerBuildVersion: wire.Version,
		HadoopVersion: wire.Version, HadoopBuildVersion: wire.Version,
		HAZooKeeperConnectionState: "Bobbin uses no ZooKeeper.",
	}}
}

type metricsBody struct {
	ClusterMetrics clusterMetrics `json:"clusterMetrics"`
}

// clusterMetrics leaves out no zero, since exporters read the fields unchecked.
type clusterMetrics struct {
	AppsSubmitted int64 `json:"appsSubmitted"`
	AppsCompleted int64 `json:"appsCompleted"`
	AppsPending   int64 `json:"appsPending"`
	AppsRunning   int64 `json:"appsRunning"`
	AppsFailed    int64 `json:"appsFailed"`
	AppsKilled    int64 `json:"appsKilled"`

	ReservedMB        int64 `json:"reservedMB"`
	AvailableMB       int64 `json:"availableMB"`
	AllocatedMB       int64 `json:"allocatedMB"`
	PendingMB         int64 `json:"pendingMB"`
	TotalMB           int64 `json:"totalMB"`
	UtilizedMB        int64 `json:"utilizedMB"`
	UtilizedMBPercent int64 `json:"utilizedMBPercent"`

	ReservedVirtualCores        int64 `json:"reservedVirtualCores"`
	AvailableVirtualCores       int64 `json:"availableVirtualCores"`
	AllocatedVirtualCores       int64 `json:"allocatedVirtualCores"`
	PendingVirtualCores         int64 `json:"pendingVirtualCores"`
	TotalVirtualCores           int64 `json:"totalVirtualCores"`
	UtilizedVirtualCores        int64 `json:"utilizedVirtualCores"`
	UtilizedVirtualCoresPercent int64 `json:"utilizedVirtualCoresPercent"`

	ContainersAllocated int `json:"containersAllocated"`
	ContainersReserved  int `json:"containersReserved"`
	ContainersPending   int `json:"containersPending"`

	TotalNodes           int32 `json:"totalNodes"`
	ActiveNodes          int32 `json:"activeNodes"`
	LostNodes            int32 `json:"lostNodes"`
	UnhealthyNodes       int32 `json:"unhealthyNodes"`
	ShutdownNodes        int32 `json:"shutdownNodes"`
	DecommissioningNodes int32 `json:"decommissioningNodes"`
	DecommissionedNodes  int32 `json:"decommissionedNodes"`
	RebootedNodes        int32 `json:"rebootedNodes"`

	CrossPartition          bool         `json:"crossPartitionMetricsAvailable"`
	TotalAcrossPartition    resourceInfo `json:"totalClusterResourcesAcrossPartition"`
	UsedAcrossPartition     resourceInfo `json:"totalUsedResourcesAcrossPartition"`
	ReservedAcrossPartition resourceInfo `json:"totalReservedResourcesAcrossPartition"`
	ContainersAcross        int          `json:"totalAllocatedContainersAcrossPartition"`

	// Always 0: a call is acted on before it is answered.
	RMEventQueueSize        int `json:"rmEventQueueSize"`
	SchedulerEventQueueSize int `json:"schedulerEventQueueSize"`
}

func (c call) metrics() (metricsBody, error) {
	const memory, cores = resource.Memory, resource.VCores
	m, err := c.manager.Metrics()
	free := m.Capacity.Sub(m.Used).Max(resource.Vector{})
	return metricsBody{clusterMetrics{
		AppsSubmitted: m.Submitted, AppsCompleted: m.Completed, AppsPending: m.PendingApps,
		AppsRunning: m.RunningApps, AppsFailed: m.Failed, AppsKilled: m.Killed,

		ReservedMB: m.Reserved[memory], AvailableMB: free[memory], AllocatedMB: m.Used[memory], PendingMB: m.Pending[memory],
		TotalMB: m.Capacity[memory], UtilizedMB: m.MeasuredMemoryMB, UtilizedMBPercent: percent(float64(m.MeasuredMemoryMB), m.Capacity[memory]),

		ReservedVirtualCores: m.Reserved[cores], AvailableVirtualCores: free[cores], AllocatedVirtualCores: m.Used[cores],
		PendingVirtualCores: m.Pending[cores], TotalVirtualCores: m.Capacity[cores],
		UtilizedVirtualCores: int64(math.Round(m.MeasuredCores)), UtilizedVirtualCoresPercent: percent(m.MeasuredCores, m.Capacity[cores]),

		ContainersAllocated: m.Containers, ContainersReserved: m.ReservedContainers, ContainersPending: m.PendingContainers,

		TotalNodes:  m.ActiveNodes + m.LostNodes + m.UnhealthyNodes + m.ShutdownNodes + m.DecommissioningNodes + m.DecommissionedNodes,
		ActiveNodes: m.ActiveNodes, LostNodes: m.LostNodes, UnhealthyNodes: m.UnhealthyNodes, ShutdownNodes: m.ShutdownNodes,
		DecommissioningNodes: m.DecommissioningNodes, DecommissionedNodes: m.DecommissionedNodes,

		CrossPartition: true, TotalAcrossPartition: c.size(m.Capacity), UsedAcrossPartition: c.size(m.Used),
		ReservedAcrossPartition: c.size(m.Reserved), ContainersAcross: m.Containers,
	}}, err
}

func percent(part float64, whole int64) int64 {
	if whole <= 0 {
		return 0
	}
	return int64(100 * part / float64(whole))
}

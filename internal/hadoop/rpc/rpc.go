// Package rpc lists every remote call that Bobbin makes or serves, with its types.
package rpc

import (
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
)

// Hadoop names a protocol after its Java interface.
const (
	client        = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"
	master        = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"
	containers    = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"
	tracker       = "org.apache.hadoop.yarn.server.api.ResourceTrackerPB"
	admin         = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"
	history       = "org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB"
	bobbinClient  = "bobbin.v1.ClientProtocol"
	bobbinMaster  = "bobbin.v1.MasterProtocol"
	bobbinTracker = "bobbin.v1.TrackerProtocol"
	bobbinAdmin   = "bobbin.v1.AdminProtocol"
	bobbinLogs    = "bobbin.v1.LogProtocol"
)

// ForAdmins reports whether the manager serves a protocol on its admin port.
func ForAdmins(protocol string) bool { return protocol == admin || protocol == bobbinAdmin }

// What a client asks of the manager, on the client port.
var (
	GetNewApplication           = method[yarnpb.GetNewApplicationRequest, yarnpb.GetNewApplicationResponse](client, "getNewApplication")
	SubmitApplication           = method[yarnpb.SubmitApplicationRequest, yarnpb.SubmitApplicationResponse](client, "submitApplication")
	GetApplicationReport        = method[yarnpb.GetApplicationReportRequest, yarnpb.GetApplicationReportResponse](client, "getApplicationReport")
	GetApplications             = method[yarnpb.GetApplicationsRequest, yarnpb.GetApplicationsResponse](client, "getApplications")
	ForceKillApplication        = method[yarnpb.KillApplicationRequest, yarnpb.KillApplicationResponse](client, "forceKillApplication")
	FailApplicationAttempt      = method[yarnpb.FailApplicationAttemptRequest, yarnpb.FailApplicationAttemptResponse](client, "failApplicationAttempt")
	MoveApplicationAcrossQueues = method[yarnpb.MoveApplicationAcrossQueuesRequest, yarnpb.MoveApplicationAcrossQueuesResponse](client, "moveApplicationAcrossQueues")
	UpdateApplicationPriority   = method[yarnpb.UpdateApplicationPriorityRequest, yarnpb.UpdateApplicationPriorityResponse](client, "updateApplicationPriority")
	UpdateApplicationTimeouts   = method[yarnpb.UpdateApplicationTimeoutsRequest, yarnpb.UpdateApplicationTimeoutsResponse](client, "updateApplicationTimeouts")
	GetApplicationAttemptReport = method[yarnpb.GetApplicationAttemptReportRequest, yarnpb.GetApplicationAttemptReportResponse](client, "getApplicationAttemptReport")
	GetApplicationAttempts      = method[yarnpb.GetApplicationAttemptsRequest, yarnpb.GetApplicationAttemptsResponse](client, "getApplicationAttempts")
	GetContainerReport          = method[yarnpb.GetContainerReportRequest, yarnpb.GetContainerReportResponse](client, "getContainerReport")
	GetContainers               = method[yarnpb.GetContainersRequest, yarnpb.GetContainersResponse](client, "getContainers")
	SignalToContainer           = method[yarnpb.SignalContainerRequest, yarnpb.SignalContainerResponse](client, "signalToContainer")
	GetClusterMetrics           = method[yarnpb.GetClusterMetricsRequest, yarnpb.GetClusterMetricsResponse](client, "getClusterMetrics")
	GetClusterNodes             = method[yarnpb.GetClusterNodesRequest, yarnpb.GetClusterNodesResponse](client, "getClusterNodes")
	GetQueueInfo                = method[yarnpb.GetQueueInfoRequest, yarnpb.GetQueueInfoResponse](client, "getQueueInfo")
	GetQueueUserAcls            = method[yarnpb.GetQueueUserAclsInfoRequest, yarnpb.GetQueueUserAclsInfoResponse](client, "getQueueUserAcls")
	GetResourceTypeInfo         = method[yarnpb.GetAllResourceTypeInfoRequest, yarnpb.GetAllResourceTypeInfoResponse](client, "getResourceTypeInfo")
	GetNodeToLabels             = method[yarnpb.GetNodesToLabelsRequest, yarnpb.GetNodesToLabelsResponse](client, "getNodeToLabels")
	GetLabelsToNodes            = method[yarnpb.GetLabelsToNodesRequest, yarnpb.GetLabelsToNodesResponse](client, "getLabelsToNodes")
	GetClusterNodeLabels        = method[yarnpb.GetClusterNodeLabelsRequest, yarnpb.GetClusterNodeLabelsResponse](client, "getClusterNodeLabels")
)

// What a master asks of the manager, on the scheduler port.
var (
	RegisterApplicationMaster = method[yarnpb.RegisterApplicationMasterRequest, yarnpb.RegisterApplicationMasterResponse](master, "registerApplicationMaster")
	Allocate                  = method[yarnpb.AllocateRequest, yarnpb.AllocateResponse](master, "allocate")
	FinishApplicationMaster   = method[yarnpb.FinishApplicationMasterRequest, yarnpb.FinishApplicationMasterResponse](master, "finishApplicationMaster")
)

// What a master asks of a node.
var (
	StartContainers       = method[yarnpb.StartContainersRequest, yarnpb.StartContainersResponse](containers, "startContainers")
	StopContainers        = method[yarnpb.StopContainersRequest, yarnpb.StopContainersResponse](containers, "stopContainers")
	GetContainerStatuses  = method[yarnpb.GetContainerStatusesRequest, yarnpb.GetContainerStatusesResponse](containers, "getContainerStatuses")
	UpdateContainer       = method[yarnpb.ContainerUpdateRequest, yarnpb.ContainerUpdateResponse](containers, "updateContainer")
	NodeSignalToContainer = method[yarnpb.SignalContainerRequest, yarnpb.SignalContainerResponse](containers, "signalToContainer")
)

// What a node tells the manager, on the tracker port.
var (
	RegisterNodeManager   = method[yarnpb.RegisterNodeManagerRequest, yarnpb.RegisterNodeManagerResponse](tracker, "registerNodeManager")
	NodeHeartbeat         = method[yarnpb.NodeHeartbeatRequest, yarnpb.NodeHeartbeatResponse](tracker, "nodeHeartbeat")
	UnRegisterNodeManager = method[yarnpb.UnRegisterNodeManagerRequest, yarnpb.UnRegisterNodeManagerResponse](tracker, "unRegisterNodeManager")
)

// What an operator asks of the manager, on the admin port.
var (
	RefreshQueues                = method[yarnpb.RefreshQueuesRequest, yarnpb.RefreshQueuesResponse](admin, "refreshQueues")
	RefreshNodes                 = method[yarnpb.RefreshNodesRequest, yarnpb.RefreshNodesResponse](admin, "refreshNodes")
	CheckForDecommissioningNodes = method[yarnpb.CheckForDecommissioningNodesRequest, yarnpb.CheckForDecommissioningNodesResponse](admin, "checkForDecommissioningNodes")
	RefreshClusterMaxPriority    = method[yarnpb.RefreshClusterMaxPriorityRequest, yarnpb.RefreshClusterMaxPriorityResponse](admin, "refreshClusterMaxPriority")
	AddToClusterNodeLabels       = method[yarnpb.AddToClusterNodeLabelsRequest, yarnpb.AddToClusterNodeLabelsResponse](admin, "addToClusterNodeLabels")
	RemoveFromClusterNodeLabels  = method[yarnpb.RemoveFromClusterNodeLabelsRequest, yarnpb.RemoveFromClusterNodeLabelsResponse](admin, "removeFromClusterNodeLabels")
	ReplaceLabelsOnNodes         = method[yarnpb.ReplaceLabelsOnNodeRequest, yarnpb.ReplaceLabelsOnNodeResponse](admin, "replaceLabelsOnNodes")
)

// What a MapReduce client asks of the history server.
var (
	GetJobReport                   = method[mapreducepb.GetJobReportRequest, mapreducepb.GetJobReportResponse](history, "getJobReport")
	GetCounters                    = method[mapreducepb.GetCountersRequest, mapreducepb.GetCountersResponse](history, "getCounters")
	GetTaskAttemptCompletionEvents = method[mapreducepb.GetTaskAttemptCompletionEventsRequest, mapreducepb.GetTaskAttemptCompletionEventsResponse](history, "getTaskAttemptCompletionEvents")
	GetDiagnostics                 = method[mapreducepb.GetDiagnosticsRequest, mapreducepb.GetDiagnosticsResponse](history, "getDiagnostics")
)

// Bobbin's additions on the client port.
var (
	AwaitApplication   = method[bobbinpb.AwaitApplicationRequest, bobbinpb.AwaitApplicationResponse](bobbinClient, "awaitApplication")
	ExplainApplication = method[bobbinpb.ExplainApplicationRequest, bobbinpb.ExplainApplicationResponse](bobbinClient, "explainApplication")
	LocateLogs         = method[bobbinpb.LocateLogsRequest, bobbinpb.LocateLogsResponse](bobbinClient, "locateLogs")
	GetAccount         = method[bobbinpb.GetAccountRequest, bobbinpb.Account](bobbinClient, "getAccount")
	GetClock           = method[bobbinpb.GetClockRequest, bobbinpb.GetClockResponse](bobbinClient, "getClock")
	GetDrains          = method[bobbinpb.GetDrainsRequest, bobbinpb.DrainsResponse](bobbinClient, "getDrains")
	GetForeignNodes    = method[bobbinpb.GetForeignNodesRequest, bobbinpb.GetForeignNodesResponse](bobbinClient, "getForeignNodes")
)

// Bobbin's additions on the admin port.
var (
	DrainNodes  = method[bobbinpb.DrainNodesRequest, bobbinpb.DrainsResponse](bobbinAdmin, "drainNodes")
	ResumeNodes = method[bobbinpb.ResumeNodesRequest, bobbinpb.ResumeNodesResponse](bobbinAdmin, "resumeNodes")
)

// Bobbin's additions on the scheduler port.
var (
	AwaitNews     = method[bobbinpb.AwaitRequest, bobbinpb.AwaitResponse](bobbinMaster, "awaitNews")
	AllocateGangs = method[bobbinpb.AllocateGangsRequest, yarnpb.AllocateResponse](bobbinMaster, "allocateGangs")
)

// Bobbin's additions on the tracker port.
var (
	AwaitOrders = method[bobbinpb.AwaitOrdersRequest, bobbinpb.AwaitResponse](bobbinTracker, "awaitOrders")
)

// Bobbin's additions on a node's port.
var (
	ListLogs = method[bobbinpb.ListLogsRequest, bobbinpb.ListLogsResponse](bobbinLogs, "listLogs")
	ReadLogs = method[bobbinpb.ReadLogsRequest, bobbinpb.ReadLogsResponse](bobbinLogs, "readLogs")
)

func method[Req, Resp any](protocol, name string) ipc.Method[Req, Resp] {
	return ipc.Method[Req, Resp]{Protocol: protocol, Name: name}
}

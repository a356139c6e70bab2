package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

type appsBody struct {
	Apps struct {
		App []appInfo `json:"app,omitempty"` // Hadoop answers {"apps":{}} for none
	} `json:"apps"`
}

func (s api) apps(r *http.Request) (body appsBody, err error) {
	filter, err := parseFilter(r.URL.Query())
	if err != nil {
		return body, badRequest(err)
	}
	reports, err := s.manager.Apps(filter)
	body.Apps.App = wire.Each(reports, s.newAppInfo)
	return body, err
}

type appBody struct {
	App appInfo `json:"app"`
}

func (s api) app(r *http.Request) (appBody, error) {
	app, err := id.ParseApp(r.PathValue("id"))
	if err != nil {
		return appBody{}, badRequest(err)
	}
	report, err := s.manager.App(app)
	return appBody{s.newAppInfo(report)}, err
}

type newApplicationBody struct {
	ID      string       `json:"application-id"`
	Largest resourceInfo `json:"maximum-resource-capability"`
}

func (s api) newApplication(*http.Request) (newApplicationBody, error) {
	app, largest, err := s.manager.NewApp()
	return newApplicationBody{app.String(), newResourceInfo(s.manager.Types(), largest)}, err
}

// appInfo leaves out only what Hadoop does: addresses that do not exist yet, a
// label that was not given, and the map of what was preempted if nothing was.
type appInfo struct {
	ID              string  `json:"id"`
	User            string  `json:"user"`
	Name            string  `json:"name"`
	Queue           string  `json:"queue"`
	State           string  `json:"state"`
	FinalStatus     string  `json:"finalStatus"`
	Progress        float32 `json:"progress"`
	TrackingUI      string  `json:"trackingUI"`
	TrackingURL     string  `json:"trackingUrl,omitempty"`
	Diagnostics     string  `json:"diagnostics"`
	ClusterID       int64   `json:"clusterId"`
	ApplicationType string  `json:"applicationType"`
	ApplicationTags string  `json:"applicationTags"`
	Priority        int32   `json:"priority"`

	StartedTime  int64 `json:"startedTime"`
	LaunchTime   int64 `json:"launchTime"`
	FinishedTime int64 `json:"finishedTime"`
	ElapsedTime  int64 `json:"elapsedTime"`

	AMContainerLogs   string `json:"amContainerLogs,omitempty"`
	AMHostHTTPAddress string `json:"amHostHttpAddress,omitempty"`
	AMRPCAddress      string `json:"amRPCAddress,omitempty"`
	MasterNodeID      string `json:"masterNodeId"`

	AllocatedMB            int64     `json:"allocatedMB"`
	AllocatedVCores        int64     `json:"allocatedVCores"`
	ReservedMB             int64     `json:"reservedMB"`
	ReservedVCores         int64     `json:"reservedVCores"`
	RunningContainers      int32     `json:"runningContainers"`
	MemorySeconds          int64     `json:"memorySeconds"`
	VcoreSeconds           int64     `json:"vcoreSeconds"`
	QueueUsagePercentage   float32   `json:"queueUsagePercentage"`
	ClusterUsagePercentage float32   `json:"clusterUsagePercentage"`
	ResourceSecondsMap     amountMap `json:"resourceSecondsMap"`

	PreemptedResourceMB         int64     `json:"preemptedResourceMB"`
	PreemptedResourceVCores     int64     `json:"preemptedResourceVCores"`
	NumNonAMContainerPreempted  int32     `json:"numNonAMContainerPreempted"`
	NumAMContainerPreempted     int32     `json:"numAMContainerPreempted"`
	PreemptedMemorySeconds      int64     `json:"preemptedMemorySeconds"`
	PreemptedVcoreSeconds       int64     `json:"preemptedVcoreSeconds"`
	PreemptedResourceSecondsMap amountMap `json:"preemptedResourceSecondsMap,omitzero"`

	LogAggregationStatus   string `json:"logAggregationStatus"`
	UnmanagedApplication   bool   `json:"unmanagedApplication"`
	AppNodeLabelExpression string `json:"appNodeLabelExpression,omitempty"`
	AMNodeLabelExpression  string `json:"amNodeLabelExpression"`
	Timeouts               struct {
		Timeout [1]timeoutInfo `json:"timeout"`
	} `json:"timeouts"`
}

type timeoutInfo struct {
	Type             string `json:"type"`
	ExpiryTime       string `json:"expiryTime"`
	RemainingSeconds int64  `json:"remainingTimeInSeconds"`
}

func (s api) newAppInfo(r protocol.AppReport) appInfo {
	r = s.manager.ShownTo(s.user, r)
	const memory, cores = resource.Memory, resource.VCores
	types, now, u := s.manager.Types(), time.Now(), r.Usage
	info := appInfo{
		ID: r.ID.String(), User: r.User, Name: r.Name, Queue: r.Queue, State: r.State.String(), FinalStatus: r.Outcome.String(),
		Progress: 100 * r.Progress, TrackingUI: "UNASSIGNED", TrackingURL: r.Attempt.Endpoint.TrackingURL, Diagnostics: r.Diagnostics,
		ClusterID: s.manager.Started(), ApplicationType: r.Type, ApplicationTags: strings.Join(r.Tags, ","), Priority: r.Priority,

		StartedTime: wire.Millis(r.Submitted), LaunchTime: wire.Millis(r.Launched), FinishedTime: wire.Millis(r.Finished),
		ElapsedTime: now.Sub(r.Submitted).Milliseconds(),

		AllocatedMB: u.Used[memory], AllocatedVCores: u.Used[cores], RunningContainers: u.Containers,
		MemorySeconds: u.Seconds[memory], VcoreSeconds: u.Seconds[cores], ResourceSecondsMap: newAmountMap(types, u.Seconds),
		QueueUsagePercentage: u.QueuePercent, ClusterUsagePercentage: u.ClusterPercent,

		PreemptedResourceMB: u.Preempted[memory], PreemptedResourceVCores: u.Preempted[cores],
		NumNonAMContainerPreempted: u.PreemptedTasks, NumAMContainerPreempted: u.PreemptedMasters,
		PreemptedMemorySeconds: u.PreemptedSeconds[memory], PreemptedVcoreSeconds: u.PreemptedSeconds[cores],

		LogAggregationStatus: "DISABLED", UnmanagedApplication: r.Unmanaged, AppNodeLabelExpression: r.Label, AMNodeLabelExpression: r.MasterLabel,
	}
	expires, remaining := wire.Lifetime(r, now)
	info.Timeouts.Timeout[0] = timeoutInfo{"LIFETIME", expires, remaining}

	if u.PreemptedTasks+u.PreemptedMasters > 0 {
		info.PreemptedResourceSecondsMap = newAmountMap(types, u.PreemptedSeconds)
	}
	if t := r.Attempt; t.Master != (id.Container{}) {
		info.AMContainerLogs = wire.LogURL(t.Node, t.HTTPPort, t.Master, r.User)
		info.AMHostHTTPAddress, info.MasterNodeID = wire.HTTPAddress(t.Node, t.HTTPPort), t.Node.String()
	}
	if at := r.Attempt.Endpoint; at.Host != "" && at.Port >= 0 {
		info.AMRPCAddress = id.Node{Host: at.Host, Port: at.Port}.String()
	}
	switch {
	case r.State.Ended():
		info.TrackingUI, info.ElapsedTime = "History", info.FinishedTime-info.StartedTime
		info.AllocatedMB, info.AllocatedVCores, info.ReservedMB, info.ReservedVCores, info.RunningContainers = -1, -1, -1, -1, -1
	case info.TrackingURL != "":
		info.TrackingUI = "ApplicationMaster"
	}
	return info
}

package clusterapi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

type appsBody struct {
	Apps struct {
		App []appInfo `json:"app,omitempty"` // Hadoop answers {"apps":{}} for none
	} `json:"apps"`
}

func (c call) apps() (body appsBody, _ error) {
	filter, err := parseFilter(c.URL.Query())
	unwanted, unwantedErr := parseDeselection(c.URL.Query())
	if err := cmp.Or(err, unwantedErr); err != nil {
		return body, err
	}
	reports, err := c.manager.Apps(filter)
	if err == nil && len(reports) == 0 && len(filter.Queues) == 1 {
		err = c.checkQueue(filter.Queues[0])
	}
	body.Apps.App = wire.Each(reports, func(r protocol.AppReport) appInfo { return c.appInfo(r, unwanted) })
	return body, err
}

// checkQueue tells a misspelt queue from an idle one. Under Fair a queue need not exist before its first use.
func (c call) checkQueue(name string) error {
	var holds func(scheduler.QueueInfo) bool
	holds = func(q scheduler.QueueInfo) bool {
		return strings.HasSuffix("."+q.Path, "."+name) || slices.ContainsFunc(q.Children, holds)
	}
	queues, err := c.manager.Queues()
	if err == nil && queues.Policy == scheduler.Capacity && !holds(queues.Root) {
		return rest.BadRequest("there is no queue named %q", name)
	}
	return err
}

type appBody struct {
	App appInfo `json:"app"`
}

func (c call) app() (appBody, error) {
	unwanted, unwantedErr := parseDeselection(c.URL.Query())
	report, err := c.report()
	if err := cmp.Or(unwantedErr, err); err != nil {
		return appBody{}, err
	}
	return appBody{c.appInfo(report, unwanted)}, nil
}

// report describes the application in the path. Only some of it is for everybody's eyes.
func (c call) report() (protocol.AppReport, error) {
	app, err := rest.Parse(c.Request, "app", id.ParseApp)
	if err != nil {
		return protocol.AppReport{}, err
	}
	return c.manager.App(app)
}

// appInfo leaves out only what Hadoop does: addresses that do not exist yet, what
// was deselected, and the map of what was preempted if nothing was.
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

	LogAggregationStatus   string       `json:"logAggregationStatus"`
	UnmanagedApplication   bool         `json:"unmanagedApplication"`
	AppNodeLabelExpression *string      `json:"appNodeLabelExpression,omitempty"`
	AMNodeLabelExpression  *string      `json:"amNodeLabelExpression,omitempty"`
	Timeouts               *timeoutList `json:"timeouts,omitempty"`
}

func (c call) appInfo(r protocol.AppReport, unwanted deselection) appInfo {
	const memory, cores = resource.Memory, resource.VCores
	r = c.manager.ShownTo(c.caller.User, r)
	now, u := time.Now(), r.Usage
	info := appInfo{
		ID: r.ID.String(), User: r.User, Name: r.Name, Queue: r.Queue, State: r.State.String(), FinalStatus: r.Outcome.String(),
		Progress: 100 * r.Progress, TrackingUI: "UNASSIGNED", TrackingURL: c.manager.TrackingURL(r.ID, r.Attempt.Endpoint), Diagnostics: r.Diagnostics,
		ClusterID: c.manager.Started(), ApplicationType: r.Type, ApplicationTags: strings.Join(r.Tags, ","), Priority: r.Priority,

		StartedTime: wire.Millis(r.Submitted), LaunchTime: wire.Millis(r.Launched), FinishedTime: wire.Millis(r.Finished),
		ElapsedTime: now.Sub(r.Submitted).Milliseconds(),

		AllocatedMB: u.Used[memory], AllocatedVCores: u.Used[cores], RunningContainers: u.Containers,
		MemorySeconds: u.Seconds[memory], VcoreSeconds: u.Seconds[cores], ResourceSecondsMap: c.amounts(u.Seconds),
		QueueUsagePercentage: u.QueuePercent, ClusterUsagePercentage: u.ClusterPercent,

		PreemptedResourceMB: u.Preempted[memory], PreemptedResourceVCores: u.Preempted[cores],
		NumNonAMContainerPreempted: u.PreemptedTasks, NumAMContainerPreempted: u.PreemptedMasters,
		PreemptedMemorySeconds: u.PreemptedSeconds[memory], PreemptedVcoreSeconds: u.PreemptedSeconds[cores],

		LogAggregationStatus: "DISABLED", UnmanagedApplication: r.Unmanaged,
		AppNodeLabelExpression: unlessIn(unwanted, "appNodeLabelExpression", r.Label),
		AMNodeLabelExpression:  unlessIn(unwanted, "amNodeLabelExpression", r.MasterLabel),
		Timeouts:               unlessIn(unwanted, "timeouts", timeoutsOf(r)),
	}
	if u.PreemptedTasks+u.PreemptedMasters > 0 {
		info.PreemptedResourceSecondsMap = c.amounts(u.PreemptedSeconds)
	}
	if t := r.Attempt; t.Master != (id.Container{}) {
		info.AMContainerLogs = rest.LogURL(c.Request, t.Node, t.HTTPPort, t.Master, r.User)
		info.AMHostHTTPAddress, info.MasterNodeID = wire.HTTPAddress(t.Node, t.HTTPPort), t.Node.String()
	}
	if at := r.Attempt.Endpoint; at.Host != "" && at.Port >= 0 {
		info.AMRPCAddress = id.Node{Host: at.Host, Port: at.Port}.String()
	}
	switch {
	case r.State.Ended():
		info.TrackingUI, info.ElapsedTime = "History", info.FinishedTime-info.StartedTime
		info.TrackingURL = cmp.Or(info.TrackingURL, c.manager.PageURL(r.ID))
		info.AllocatedMB, info.AllocatedVCores, info.ReservedMB, info.ReservedVCores, info.RunningContainers = -1, -1, -1, -1, -1
	case info.TrackingURL != "":
		info.TrackingUI = "ApplicationMaster"
	}
	return info
}

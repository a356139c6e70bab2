package clusterapi

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

// viewed describes the application in the path, if the caller may look into it.
func (c call) viewed() (protocol.AppReport, error) {
	app, err := c.report()
	if err != nil {
		return app, err
	}
	return app, c.manager.CheckView(c.caller.User, app.ID)
}

// viewedAttempt returns the attempt in the path, if it is of an application that the caller may look into.
func (c call) viewedAttempt() (id.Attempt, error) {
	attempt, parseErr := rest.Parse(c.Request, "attempt", id.ParseAttempt)
	app, err := c.viewed()
	if err = cmp.Or(err, parseErr); err == nil && attempt.App != app.ID {
		err = rest.BadRequest("%v is not an attempt of %v", attempt, app.ID)
	}
	return attempt, err
}

type attemptsBody struct {
	AppAttempts struct {
		AppAttempt []attemptInfo `json:"appAttempt,omitempty"`
	} `json:"appAttempts"`
}

type attemptInfo struct {
	ID              int32  `json:"id"`
	AppAttemptID    string `json:"appAttemptId"`
	AppAttemptState string `json:"appAttemptState"`
	StartTime       int64  `json:"startTime"`
	FinishedTime    int64  `json:"finishedTime"`
	ContainerID     string `json:"containerId"`
	NodeID          string `json:"nodeId"`
	NodeHTTPAddress string `json:"nodeHttpAddress"`
	LogsLink        string `json:"logsLink"`
}

func (c call) attempts() (body attemptsBody, _ error) {
	app, err := c.viewed()
	if err != nil {
		return body, err
	}
	attempts, err := c.manager.Attempts(app.ID)
	body.AppAttempts.AppAttempt = wire.Each(attempts, func(t protocol.AttemptReport) attemptInfo {
		info := attemptInfo{
			ID: t.ID.Seq, AppAttemptID: t.ID.String(), AppAttemptState: t.State.String(),
			StartTime: wire.Millis(t.Started), FinishedTime: wire.Millis(t.Finished),
		}
		if t.Master != (id.Container{}) {
			info.ContainerID, info.NodeID = t.Master.String(), t.Node.String()
			info.NodeHTTPAddress, info.LogsLink = wire.HTTPAddress(t.Node, t.HTTPPort), rest.LogURL(c.Request, t.Node, t.HTTPPort, t.Master, app.User)
		}
		return info
	})
	return body, err
}

// attemptBody has other fields than an entry of the list, as in Hadoop.
type attemptBody struct {
	AppAttempt attemptDetail `json:"appAttempt"`
}

type attemptDetail struct {
	AppAttemptID        string `json:"appAttemptId"`
	AppAttemptState     string `json:"appAttemptState"`
	Host                string `json:"host"`
	RPCPort             int32  `json:"rpcPort"`
	TrackingURL         string `json:"trackingUrl"`
	OriginalTrackingURL string `json:"originalTrackingUrl"`
	DiagnosticsInfo     string `json:"diagnosticsInfo"`
	AMContainerID       string `json:"amContainerId,omitempty"`
	StartedTime         int64  `json:"startedTime"`
	FinishedTime        int64  `json:"finishedTime"`
}

func (c call) attempt() (attemptBody, error) {
	attempt, err := c.viewedAttempt()
	if err != nil {
		return attemptBody{}, err
	}
	attempts, err := c.manager.Attempts(attempt.App)
	i := slices.IndexFunc(attempts, func(t protocol.AttemptReport) bool { return t.ID == attempt })
	if i < 0 {
		return attemptBody{}, cmp.Or(err, core.UnknownAttempt(attempt))
	}
	t, shown := attempts[i], wire.EncodeAttemptReport(attempts[i])
	detail := attemptDetail{
		AppAttemptID: t.ID.String(), AppAttemptState: t.State.String(), Host: shown.GetHost(), RPCPort: shown.GetRpcPort(),
		TrackingURL:         cmp.Or(c.manager.TrackingURL(attempt.App, t.Endpoint), shown.GetTrackingUrl()),
		OriginalTrackingURL: shown.GetOriginalTrackingUrl(), DiagnosticsInfo: t.Diagnostics,
		StartedTime: wire.Millis(t.Started), FinishedTime: wire.Millis(t.Finished),
	}
	if t.Master != (id.Container{}) {
		detail.AMContainerID = t.Master.String()
	}
	return attemptBody{detail}, nil
}

type containersBody struct {
	Container []containerInfo `json:"container,omitempty"`
}

type containerBody struct {
	Container containerInfo `json:"container"`
}

type containerInfo struct {
	ContainerID         string    `json:"containerId"`
	ContainerState      string    `json:"containerState"`
	ContainerExitStatus int32     `json:"containerExitStatus"`
	DiagnosticsInfo     string    `json:"diagnosticsInfo,omitempty"`
	Priority            int32     `json:"priority"`
	AllocatedMB         int64     `json:"allocatedMB"`
	AllocatedVCores     int64     `json:"allocatedVCores"`
	AllocatedResources  amountMap `json:"allocatedResources"`
	StartedTime         int64     `json:"startedTime"`
	FinishedTime        int64     `json:"finishedTime"`
	ElapsedTime         int64     `json:"elapsedTime"`
	NodeID              string    `json:"nodeId"`
	AssignedNodeID      string    `json:"assignedNodeId"`
	NodeHTTPAddress     string    `json:"nodeHttpAddress"`
	LogURL              string    `json:"logUrl"`
	ExposedPorts        string    `json:"exposedPorts"`
}

func (c call) containers() (containersBody, error) {
	attempt, err := c.viewedAttempt()
	if err != nil {
		return containersBody{}, err
	}
	reports, err := c.manager.Containers(attempt)
	return containersBody{wire.Each(reports, c.containerInfo)}, err
}

func (c call) container() (containerBody, error) {
	container, parseErr := rest.Parse(c.Request, "container", id.ParseContainer)
	attempt, err := c.viewedAttempt()
	if err = cmp.Or(err, parseErr); err == nil && container.App() != attempt.App {
		err = rest.BadRequest("%v is not a container of %v", container, attempt.App)
	}
	if err != nil {
		return containerBody{}, err
	}
	report, err := c.manager.Container(container)
	return containerBody{c.containerInfo(report)}, err
}

func (c call) containerInfo(r protocol.ContainerReport) containerInfo {
	info := containerInfo{
		ContainerID: r.ID.String(), ContainerState: "RUNNING", DiagnosticsInfo: r.Diagnostics, Priority: r.Priority,
		AllocatedMB: r.Size[resource.Memory], AllocatedVCores: r.Size[resource.VCores], AllocatedResources: c.amounts(r.Size),
		StartedTime: wire.Millis(r.Created), FinishedTime: wire.Millis(r.Finished), ElapsedTime: time.Since(r.Created).Milliseconds(),
		NodeID: r.Node.String(), AssignedNodeID: r.Node.String(),
		NodeHTTPAddress: access.Scheme(c.Request) + "://" + wire.HTTPAddress(r.Node, r.HTTPPort), LogURL: rest.LogURL(c.Request, r.Node, r.HTTPPort, r.ID, r.User),
	}
	if r.Ended {
		info.ContainerState, info.ContainerExitStatus, info.ElapsedTime = "COMPLETE", int32(r.Exit), info.FinishedTime-info.StartedTime
	}
	return info
}

package wire

import (
	"math"
	"net/url"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// EncodeAttemptReport returns an attempt report's message.
func EncodeAttemptReport(r protocol.AttemptReport) *yarnpb.ApplicationAttemptReport {
	host, port, url := encodeReportedEndpoint(r.Endpoint)
	return &yarnpb.ApplicationAttemptReport{
		ApplicationAttemptId:        EncodeAttempt(r.ID),
		Host:                        host,
		RpcPort:                     port,
		TrackingUrl:                 url,
		OriginalTrackingUrl:         url,
		Diagnostics:                 &r.Diagnostics,
		YarnApplicationAttemptState: new(yarnpb.YarnApplicationAttemptState(r.State)),
		AmContainerId:               EncodeContainer(r.Master),
		StartTime:                   new(Millis(r.Started)),
		FinishTime:                  new(Millis(r.Finished)),
	}
}

// DecodeAttemptReport returns what an attempt report's message says, which is
// all but the master's node.
func DecodeAttemptReport(m *yarnpb.ApplicationAttemptReport) protocol.AttemptReport {
	return protocol.AttemptReport{
		ID:          DecodeAttempt(m.GetApplicationAttemptId()),
		State:       protocol.AttemptState(m.GetYarnApplicationAttemptState()),
		Endpoint:    decodeReportedEndpoint(m.GetHost(), m.GetRpcPort(), m.GetTrackingUrl()),
		Diagnostics: unless(m.GetDiagnostics(), notAvailable),
		Started:     Time(m.GetStartTime()),
		Finished:    Time(m.GetFinishTime()),
		Master:      DecodeContainer(m.GetAmContainerId()),
	}
}

// LogURL returns where a node's web server shows a container's logs.
func LogURL(node id.Node, httpPort int32, container id.Container, user string) string {
	return "http://" + HTTPAddress(node, httpPort) + "/node/containerlogs/" + container.String() + "/" + url.PathEscape(user)
}

// EncodeContainerReport returns a container report's message.
func (c Codec) EncodeContainerReport(r protocol.ContainerReport) *yarnpb.ContainerReport {
	if !r.Ended {
		r.Exit = exit.Success // what Hadoop shows here, unlike in a status
	}
	return &yarnpb.ContainerReport{
		ContainerId:         EncodeContainer(r.ID),
		Resource:            c.EncodeResource(r.Size),
		NodeId:              EncodeNode(r.Node),
		Priority:            EncodePriority(r.Priority),
		CreationTime:        new(Millis(r.Created)),
		FinishTime:          new(Millis(r.Finished)),
		DiagnosticsInfo:     unlessEmpty(r.Diagnostics),
		LogUrl:              new(LogURL(r.Node, r.HTTPPort, r.ID, r.User)),
		ContainerExitStatus: new(int32(r.Exit)),
		ContainerState:      encodeEnded(r.Ended),
		NodeHttpAddress:     new("http://" + HTTPAddress(r.Node, r.HTTPPort)),
	}
}

// EncodeNodeReport returns a node report's message.
func (c Codec) EncodeNodeReport(r protocol.NodeReport) *yarnpb.NodeReport {
	m := &yarnpb.NodeReport{
		NodeId:                EncodeNode(r.ID),
		HttpAddress:           new(HTTPAddress(r.ID, r.HTTPPort)),
		RackName:              &r.Rack,
		Used:                  c.EncodeResource(r.Granted),
		Capability:            c.EncodeResource(r.Capacity),
		NumContainers:         &r.Containers,
		NodeState:             new(yarnpb.NodeState(r.State)),
		HealthReport:          &r.Health.Report,
		LastHealthReportTime:  new(Millis(r.Health.Checked)),
		ContainersUtilization: encodeUsage(r.Usage.Containers),
		NodeUtilization:       encodeUsage(r.Usage.Machine),
	}
	if r.Label != "" {
		m.NodeLabels = []string{r.Label}
	}
	if r.DrainTimeout != nil {
		m.DecommissioningTimeout = new(uint32(min(r.DrainTimeout.Round(time.Second)/time.Second, math.MaxInt32)))
	}
	return m
}

// DecodeNodeReport returns what a node report's message says, which is all but the version.
func (c Codec) DecodeNodeReport(m *yarnpb.NodeReport) protocol.NodeReport {
	r := protocol.NodeReport{
		ID:         DecodeNode(m.GetNodeId()),
		HTTPPort:   decodeHTTPPort(m.GetHttpAddress()),
		Rack:       m.GetRackName(),
		State:      protocol.NodeState(m.GetNodeState()),
		Capacity:   c.DecodeResource(m.GetCapability()),
		Granted:    c.DecodeResource(m.GetUsed()),
		Containers: m.GetNumContainers(),
		Usage:      protocol.NodeUsage{Machine: decodeUsage(m.GetNodeUtilization()), Containers: decodeUsage(m.GetContainersUtilization())},
	}
	r.Health = protocol.Health{Sick: r.State == protocol.NodeUnhealthy, Report: m.GetHealthReport(), Checked: Time(m.GetLastHealthReportTime())}
	if m.DecommissioningTimeout != nil && m.GetDecommissioningTimeout() <= math.MaxInt32 { // Java writes -1 for none
		r.DrainTimeout = new(time.Duration(m.GetDecommissioningTimeout()) * time.Second)
	}
	for _, label := range m.GetNodeLabels() {
		r.Label = label
	}
	return r
}

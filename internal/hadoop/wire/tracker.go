package wire

import (
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// VersionSuffix ends the version that a Bobbin daemon gives its peers. Before
// it comes the Hadoop release whose protocols it speaks, which is what Hadoop's
// own daemons compare with their minimum.
const VersionSuffix = "-bobbin"

// Version is what Bobbin's daemons tell their peers.
const Version = "3.5.0" + VersionSuffix

// EncodeRegistration returns a registration's message. Native travels as
// the suffix of the version.
func (c Codec) EncodeRegistration(r protocol.Registration) *yarnpb.RegisterNodeManagerRequest {
	m := &yarnpb.RegisterNodeManagerRequest{
		NodeId:              EncodeNode(r.Node),
		HttpPort:            &r.HTTPPort,
		Resource:            c.EncodeResource(r.Capacity),
		NmVersion:           &r.Version,
		ContainerStatuses:   Each(r.Containers, c.encodeHeld),
		RunningApplications: Each(r.Apps, EncodeApp),
		NodeStatus:          &yarnpb.NodeStatus{NodeId: EncodeNode(r.Node), NodeHealthStatus: encodeHealth(r.Health)},
	}
	// The registration's own statuses have no attributes.
	var measured []protocol.ContainerStatus
	for _, held := range r.Containers {
		if held.Used != (protocol.Consumption{}) {
			measured = append(measured, protocol.ContainerStatus{ID: held.ID, Ended: held.Ended, Exit: held.Exit, Used: held.Used})
		}
	}
	m.NodeStatus.ContainersStatuses = field.Messages(measured, c.writeStatus)
	if r.Label != nil {
		m.NodeLabels = &yarnpb.NodeLabels{}
		if *r.Label != "" {
			m.NodeLabels.NodeLabels = []*yarnpb.NodeLabel{{Name: r.Label}}
		}
	}
	return m
}

// DecodeRegistration is the inverse of [Codec.EncodeRegistration].
func (c Codec) DecodeRegistration(m *yarnpb.RegisterNodeManagerRequest) protocol.Registration {
	r := protocol.Registration{
		Node:       DecodeNode(m.GetNodeId()),
		HTTPPort:   m.GetHttpPort(),
		Capacity:   c.DecodeResource(m.GetResource()),
		Version:    m.GetNmVersion(),
		Health:     decodeHealth(m.GetNodeStatus().GetNodeHealthStatus()),
		Containers: Each(m.GetContainerStatuses(), c.decodeHeld),
		Apps:       Each(m.GetRunningApplications(), DecodeApp),
		Native:     strings.HasSuffix(m.GetNmVersion(), VersionSuffix),
	}
	used := map[id.Container]protocol.Consumption{}
	for _, status := range c.readStatuses(m.GetNodeStatus().GetContainersStatuses()) {
		used[status.ID] = status.Used
	}
	for i, held := range r.Containers {
		r.Containers[i].Used = used[held.ID]
	}
	if m.GetNodeLabels() != nil {
		r.Label = new("")
		for _, label := range m.GetNodeLabels().GetNodeLabels() {
			r.Label = new(label.GetName())
		}
	}
	return r
}

func (c Codec) encodeHeld(h protocol.HeldContainer) *yarnpb.NMContainerStatus {
	return &yarnpb.NMContainerStatus{
		ContainerId:         EncodeContainer(h.ID),
		ContainerState:      encodeEnded(h.Ended),
		Resource:            c.EncodeResource(h.Size),
		Priority:            EncodePriority(h.Priority),
		Diagnostics:         &h.Diagnostics,
		ContainerExitStatus: new(int32(h.Exit)),
		CreationTime:        new(Millis(h.Created)),
		NodeLabelExpression: &h.Label,
		Version:             &h.Version,
		AllocationRequestId: &h.RequestID,
	}
}

func (c Codec) decodeHeld(m *yarnpb.NMContainerStatus) protocol.HeldContainer {
	return protocol.HeldContainer{
		ContainerStatus: protocol.ContainerStatus{
			ID:          DecodeContainer(m.GetContainerId()),
			Size:        c.DecodeResource(m.GetResource()),
			Ended:       m.GetContainerState() == yarnpb.ContainerState_C_COMPLETE,
			Exit:        exit.Status(m.GetContainerExitStatus()),
			Diagnostics: orEmpty(m.Diagnostics),
		},
		Priority:  m.GetPriority().GetPriority(),
		RequestID: m.GetAllocationRequestId(),
		Label:     m.GetNodeLabelExpression(),
		Version:   m.GetVersion(),
		Created:   Time(m.GetCreationTime()),
	}
}

// EncodeWelcome returns a welcome's message, without the keys.
func EncodeWelcome(w protocol.Welcome) *yarnpb.RegisterNodeManagerResponse {
	return &yarnpb.RegisterNodeManagerResponse{
		NodeAction:                new(yarnpb.NodeAction(w.Action)),
		RmIdentifier:              &w.Lease,
		DiagnosticsMessage:        unlessEmpty(w.Message),
		RmVersion:                 new(Version),
		AreNodeLabelsAcceptedByRm: new(w.Action == protocol.Proceed),
	}
}

// DecodeWelcome is the inverse of [EncodeWelcome].
func DecodeWelcome(m *yarnpb.RegisterNodeManagerResponse) protocol.Welcome {
	return protocol.Welcome{Action: protocol.NodeAction(m.GetNodeAction()), Lease: m.GetRmIdentifier(), Message: m.GetDiagnosticsMessage()}
}

// EncodeHeartbeat returns a heartbeat's message, without the keys.
func (c Codec) EncodeHeartbeat(h protocol.Heartbeat) *yarnpb.NodeHeartbeatRequest {
	return &yarnpb.NodeHeartbeatRequest{NodeStatus: &yarnpb.NodeStatus{
		NodeId:                EncodeNode(h.Node),
		ResponseId:            &h.ResponseID,
		ContainersStatuses:    field.Messages(h.Containers, c.writeStatus),
		NodeHealthStatus:      encodeHealth(h.Health),
		ContainersUtilization: encodeUsage(h.Usage.Containers),
		NodeUtilization:       encodeUsage(h.Usage.Machine),
	}}
}

// DecodeHeartbeat is the inverse of [Codec.EncodeHeartbeat].
func (c Codec) DecodeHeartbeat(m *yarnpb.NodeHeartbeatRequest) protocol.Heartbeat {
	s := m.GetNodeStatus()
	return protocol.Heartbeat{
		Node:       DecodeNode(s.GetNodeId()),
		ResponseID: s.GetResponseId(),
		Containers: c.readStatuses(s.GetContainersStatuses()),
		Health:     decodeHealth(s.GetNodeHealthStatus()),
		Usage:      protocol.NodeUsage{Machine: decodeUsage(s.GetNodeUtilization()), Containers: decodeUsage(s.GetContainersUtilization())},
	}
}

func encodeHealth(h protocol.Health) *yarnpb.NodeHealthStatus {
	return &yarnpb.NodeHealthStatus{IsNodeHealthy: new(!h.Sick), HealthReport: &h.Report, LastHealthReportTime: new(Millis(h.Checked))}
}

func decodeHealth(m *yarnpb.NodeHealthStatus) protocol.Health {
	return protocol.Health{Sick: m != nil && !m.GetIsNodeHealthy(), Report: m.GetHealthReport(), Checked: Time(m.GetLastHealthReportTime())}
}

// EncodeOrders returns the orders' message, without the keys.
func (c Codec) EncodeOrders(o protocol.Orders, sign Signer) *yarnpb.NodeHeartbeatResponse {
	return &yarnpb.NodeHeartbeatResponse{
		ResponseId:                  &o.ResponseID,
		NodeAction:                  new(yarnpb.NodeAction(o.Action)),
		DiagnosticsMessage:          unlessEmpty(o.Message),
		NextHeartBeatInterval:       new(o.Interval.Milliseconds()),
		ContainersToCleanup:         Each(o.Kill, EncodeContainer),
		ContainersToBeRemovedFromNm: field.Messages(o.Forget, WriteContainer),
		ApplicationsToCleanup:       Each(o.EndApps, EncodeApp),
		ContainersToSignal:          Each(o.Signals, EncodeSignal),
		ContainersToUpdate: field.Messages(o.Resize, func(w *field.Writer, g *protocol.Grant) {
			c.writePlacement(w, &protocol.Placement{Grant: *g}, sign)
		}),
	}
}

// DecodeOrders is the inverse of [Codec.EncodeOrders], but for what only the tokens say.
func (c Codec) DecodeOrders(m *yarnpb.NodeHeartbeatResponse) protocol.Orders {
	return protocol.Orders{
		ResponseID: m.GetResponseId(),
		Action:     protocol.NodeAction(m.GetNodeAction()),
		Message:    m.GetDiagnosticsMessage(),
		Interval:   Duration(m.GetNextHeartBeatInterval(), time.Millisecond),
		Kill:       Each(m.GetContainersToCleanup(), DecodeContainer),
		Forget:     Each(m.GetContainersToBeRemovedFromNm(), func(m []byte) id.Container { return readContainer(new(field.Reader), m) }),
		EndApps:    Each(m.GetApplicationsToCleanup(), DecodeApp),
		Signals:    Each(m.GetContainersToSignal(), DecodeSignal),
		Resize:     Each(m.GetContainersToUpdate(), func(m []byte) protocol.Grant { return c.readPlacement(m).Grant }),
	}
}

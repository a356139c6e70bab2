package wire

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// EncodeAllocate returns a master's heartbeat. With no gangs in it, its
// Allocate field alone says everything, in Hadoop's own protocol.
func (c Codec) EncodeAllocate(a protocol.Allocate) *bobbinpb.AllocateGangsRequest {
	m := &bobbinpb.AllocateGangsRequest{Allocate: &yarnpb.AllocateRequest{
		Ask:              Each(a.Asks, c.EncodeAsk),
		Release:          Each(a.Release, EncodeContainer),
		BlacklistRequest: &yarnpb.ResourceBlacklistRequest{BlacklistAdditions: a.Blacklist, BlacklistRemovals: a.Unblacklist},
		ResponseId:       &a.ResponseID,
		Progress:         &a.Progress,
		UpdateRequests:   Each(a.Resize, c.encodeResize),
		TrackingUrl:      unlessEmpty(a.TrackingURL),
	}}
	for i, ask := range a.Asks {
		if ask.Gang {
			m.GangAsks = append(m.GangAsks, int32(i))
		}
	}
	return m
}

// DecodeAllocate is the inverse of [Codec.EncodeAllocate].
func (c Codec) DecodeAllocate(m *yarnpb.AllocateRequest, gangAsks []int32) (protocol.Allocate, error) {
	a := protocol.Allocate{
		ResponseID:  m.GetResponseId(),
		Progress:    m.GetProgress(),
		Release:     Each(m.GetRelease(), DecodeContainer),
		Blacklist:   m.GetBlacklistRequest().GetBlacklistAdditions(),
		Unblacklist: m.GetBlacklistRequest().GetBlacklistRemovals(),
		TrackingURL: m.GetTrackingUrl(),
	}
	if len(m.GetSchedulingRequests()) > 0 {
		return a, protocol.Refuse(protocol.ErrBadRequest, "scheduling requests with placement constraints are not supported: send resource requests")
	}
	var err error
	if a.Asks, err = c.decodeAsks(m.GetAsk()); err != nil {
		return a, err
	}
	for _, i := range gangAsks {
		if i < 0 || int(i) >= len(a.Asks) {
			return a, protocol.Refuse(protocol.ErrBadRequest, "a gang names ask %d, but the call has %d", i, len(a.Asks))
		}
		a.Asks[i].Gang = true
	}
	for _, update := range m.GetUpdateRequests() {
		if update.GetUpdateType() > yarnpb.ContainerUpdateType_DECREASE_RESOURCE {
			return a, protocol.Refuse(protocol.ErrBadRequest, "%v is not supported: every container is guaranteed", update.GetUpdateType())
		}
		if _, err := c.decodeWanted(update.GetCapability()); err != nil {
			return a, err
		}
		a.Resize = append(a.Resize, c.decodeResize(update))
	}
	return a, nil
}

func (c Codec) encodeResize(r protocol.Resize) *yarnpb.UpdateContainerRequest {
	return &yarnpb.UpdateContainerRequest{
		ContainerVersion: &r.Version, ContainerId: EncodeContainer(r.ID), UpdateType: encodeGrow(r.Grow), Capability: c.EncodeResource(r.Size),
	}
}

func (c Codec) decodeResize(m *yarnpb.UpdateContainerRequest) protocol.Resize {
	return protocol.Resize{
		ID:      DecodeContainer(m.GetContainerId()),
		Version: m.GetContainerVersion(),
		Size:    c.DecodeResource(m.GetCapability()),
		Grow:    m.GetUpdateType() == yarnpb.ContainerUpdateType_INCREASE_RESOURCE,
	}
}

func encodeGrow(grow bool) *yarnpb.ContainerUpdateType {
	if grow {
		return yarnpb.ContainerUpdateType_INCREASE_RESOURCE.Enum()
	}
	return yarnpb.ContainerUpdateType_DECREASE_RESOURCE.Enum()
}

// EncodeAllocation returns the answer to an allocate, without node and master tokens.
func (c Codec) EncodeAllocation(a protocol.Allocation, sign Signer) *yarnpb.AllocateResponse {
	m := &yarnpb.AllocateResponse{
		ResponseId:                     new(a.ResponseID),
		AllocatedContainers:            c.writePlacements(a.Granted, sign),
		CompletedContainerStatuses:     field.Messages(a.Ended, c.writeStatus),
		Limit:                          c.EncodeResource(a.Headroom),
		UpdatedNodes:                   Each(a.ChangedNodes, c.encodeNodeUpdate),
		NumClusterNodes:                new(a.ClusterNodes),
		ApplicationPriority:            EncodePriority(a.Priority),
		ContainersFromPreviousAttempts: c.writePlacements(a.Inherited, sign),
		UpdatedContainers: Each(a.Resized, func(r protocol.Resized) *yarnpb.UpdatedContainer {
			return &yarnpb.UpdatedContainer{UpdateType: encodeGrow(r.Grown), Container: field.Message(func(w *field.Writer) { c.writePlacement(w, &r.Placement, sign) })}
		}),
		UpdateErrors: Each(a.Refused, func(r protocol.RefusedResize) *yarnpb.UpdateContainerError {
			return &yarnpb.UpdateContainerError{Reason: &r.Reason, UpdateRequest: c.encodeResize(r.Resize), CurrentContainerVersion: &r.CurrentVersion}
		}),
	}
	if len(a.Doomed) > 0 {
		m.Preempt = &yarnpb.PreemptionMessage{Contract: &yarnpb.PreemptionContract{
			Container: Each(a.Doomed, func(c id.Container) *yarnpb.PreemptionContainer {
				return &yarnpb.PreemptionContainer{Id: EncodeContainer(c)}
			}),
		}}
	}
	return m
}

func (c Codec) encodeNodeUpdate(r protocol.NodeReport) *yarnpb.NodeReport {
	m := c.EncodeNodeReport(r)
	switch r.State {
	case protocol.NodeRunning:
		m.NodeUpdateType = yarnpb.NodeUpdateType_NODE_USABLE.Enum()
	case protocol.NodeDecommissioning:
		m.NodeUpdateType = yarnpb.NodeUpdateType_NODE_DECOMMISSIONING.Enum()
	default:
		m.NodeUpdateType = yarnpb.NodeUpdateType_NODE_UNUSABLE.Enum()
	}
	return m
}

// DecodeAllocation is the inverse of [Codec.EncodeAllocation], but for what only the tokens say.
func (c Codec) DecodeAllocation(m *yarnpb.AllocateResponse) protocol.Allocation {
	doomed := slices.Concat(m.GetPreempt().GetStrictContract().GetContainer(), m.GetPreempt().GetContract().GetContainer())
	return protocol.Allocation{
		ResponseID: m.GetResponseId(),
		Granted:    Each(m.GetAllocatedContainers(), c.readPlacement),
		Ended:      c.readStatuses(m.GetCompletedContainerStatuses()),
		Inherited:  Each(m.GetContainersFromPreviousAttempts(), c.readPlacement),
		Resized: Each(m.GetUpdatedContainers(), func(u *yarnpb.UpdatedContainer) protocol.Resized {
			return protocol.Resized{Placement: c.readPlacement(u.GetContainer()), Grown: u.GetUpdateType() == yarnpb.ContainerUpdateType_INCREASE_RESOURCE}
		}),
		Refused: Each(m.GetUpdateErrors(), func(e *yarnpb.UpdateContainerError) protocol.RefusedResize {
			return protocol.RefusedResize{Resize: c.decodeResize(e.GetUpdateRequest()), Reason: e.GetReason(), CurrentVersion: e.GetCurrentContainerVersion()}
		}),
		Doomed:       Each(doomed, func(p *yarnpb.PreemptionContainer) id.Container { return DecodeContainer(p.GetId()) }),
		Headroom:     c.DecodeResource(m.GetLimit()),
		ChangedNodes: Each(m.GetUpdatedNodes(), c.DecodeNodeReport),
		ClusterNodes: m.GetNumClusterNodes(),
		Priority:     m.GetApplicationPriority().GetPriority(),
	}
}

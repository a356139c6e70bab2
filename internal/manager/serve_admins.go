package manager

import (
	"context"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// serveAdmins adds the calls of operators.
func (m *Manager) serveAdmins(s *ipc.Server) {
	rpc.RefreshQueues.Handle(s, func(_ context.Context, caller ipc.Caller, _ *yarnpb.RefreshQueuesRequest) (*yarnpb.RefreshQueuesResponse, error) {
		return &yarnpb.RefreshQueuesResponse{}, m.refreshQueues(caller)
	})
	// The ceiling is part of the one configuration that is validated as a whole.
	rpc.RefreshClusterMaxPriority.Handle(s, func(_ context.Context, caller ipc.Caller, _ *yarnpb.RefreshClusterMaxPriorityRequest) (*yarnpb.RefreshClusterMaxPriorityResponse, error) {
		return &yarnpb.RefreshClusterMaxPriorityResponse{}, m.refreshQueues(caller)
	})
	rpc.RefreshNodes.Handle(s, m.refreshNodes)
	rpc.CheckForDecommissioningNodes.Handle(s, m.checkForDecommissioningNodes)
	rpc.DrainNodes.Handle(s, m.drainNodes)
	rpc.ResumeNodes.Handle(s, m.resumeNodes)
	rpc.AddToClusterNodeLabels.Handle(s, m.addToClusterNodeLabels)
	rpc.RemoveFromClusterNodeLabels.Handle(s, m.removeFromClusterNodeLabels)
	rpc.ReplaceLabelsOnNodes.Handle(s, m.replaceLabelsOnNodes)
	m.serveRefreshes(s)
}

func (m *Manager) addToClusterNodeLabels(ctx context.Context, caller ipc.Caller, req *yarnpb.AddToClusterNodeLabelsRequest) (*yarnpb.AddToClusterNodeLabelsResponse, error) {
	added := wire.Each(req.GetNodeLabels(), func(l *yarnpb.NodeLabel) scheduler.Partition {
		return scheduler.Partition{Name: l.GetName(), Exclusive: l.GetIsExclusive()}
	})
	if len(added) == 0 {
		added = wire.Each(req.GetDeprecatedNodeLabels(), func(name string) scheduler.Partition { return scheduler.Partition{Name: name, Exclusive: true} })
	}
	return &yarnpb.AddToClusterNodeLabelsResponse{}, m.AddLabels(ctx, caller, added)
}

func (m *Manager) removeFromClusterNodeLabels(ctx context.Context, caller ipc.Caller, req *yarnpb.RemoveFromClusterNodeLabelsRequest) (*yarnpb.RemoveFromClusterNodeLabelsResponse, error) {
	return &yarnpb.RemoveFromClusterNodeLabelsResponse{}, m.RemoveLabels(ctx, caller, req.GetNodeLabels())
}

func (m *Manager) replaceLabelsOnNodes(ctx context.Context, caller ipc.Caller, req *yarnpb.ReplaceLabelsOnNodeRequest) (*yarnpb.ReplaceLabelsOnNodeResponse, error) {
	labels := map[id.Node][]string{}
	for _, entry := range req.GetNodeToLabels() {
		labels[wire.DecodeNode(entry.GetNodeId())] = entry.GetNodeLabels()
	}
	return &yarnpb.ReplaceLabelsOnNodeResponse{}, m.LabelNodes(ctx, caller, labels, req.GetFailOnUnknownNodes())
}

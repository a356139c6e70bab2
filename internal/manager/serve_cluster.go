package manager

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// serveCluster adds the calls that describe nodes, labels and queues.
func (m *Manager) serveCluster(s *ipc.Server) {
	rpc.GetClusterMetrics.Handle(s, m.getClusterMetrics)
	rpc.GetClusterNodes.Handle(s, m.getClusterNodes)
	rpc.GetForeignNodes.Handle(s, m.getForeignNodes)
	rpc.GetClock.Handle(s, getClock)
	rpc.GetDrains.Handle(s, m.getDrains)
	rpc.GetResourceTypeInfo.Handle(s, m.getResourceTypeInfo)
	rpc.GetClusterNodeLabels.Handle(s, m.getClusterNodeLabels)
	rpc.GetNodeToLabels.Handle(s, m.getNodeToLabels)
	rpc.GetLabelsToNodes.Handle(s, m.getLabelsToNodes)
	rpc.GetQueueInfo.Handle(s, m.getQueueInfo)
	rpc.GetQueueUserAcls.Handle(s, m.getQueueUserAcls)
}

func (m *Manager) getClusterMetrics(context.Context, ipc.Caller, *yarnpb.GetClusterMetricsRequest) (*yarnpb.GetClusterMetricsResponse, error) {
	metrics, err := m.Metrics()
	return &yarnpb.GetClusterMetricsResponse{ClusterMetrics: &yarnpb.YarnClusterMetrics{
		NumNodeManagers:       new(metrics.ActiveNodes + metrics.UnhealthyNodes + metrics.DecommissioningNodes),
		NumActiveNms:          &metrics.ActiveNodes,
		NumLostNms:            &metrics.LostNodes,
		NumUnhealthyNms:       &metrics.UnhealthyNodes,
		NumShutdownNms:        &metrics.ShutdownNodes,
		NumDecommissionedNms:  &metrics.DecommissionedNodes,
		NumDecommissioningNms: &metrics.DecommissioningNodes,
		NumRebootedNms:        new(int32(0)),
	}}, err
}

func getClock(context.Context, ipc.Caller, *bobbinpb.GetClockRequest) (*bobbinpb.GetClockResponse, error) {
	return &bobbinpb.GetClockResponse{NowMs: new(time.Now().UnixMilli())}, nil
}

func (m *Manager) getClusterNodes(_ context.Context, _ ipc.Caller, req *yarnpb.GetClusterNodesRequest) (*yarnpb.GetClusterNodesResponse, error) {
	states := wire.Each(req.GetNodeStates(), func(s yarnpb.NodeState) protocol.NodeState { return protocol.NodeState(s) })
	reports, err := ask(m, func(c *core.Core) []protocol.NodeReport { return c.Nodes(states...) })
	return &yarnpb.GetClusterNodesResponse{NodeReports: wire.Each(reports, m.codec.EncodeNodeReport)}, err
}

func (m *Manager) getForeignNodes(context.Context, ipc.Caller, *bobbinpb.GetForeignNodesRequest) (*bobbinpb.GetForeignNodesResponse, error) {
	reports, err := ask(m, (*core.Core).ForeignNodes)
	return &bobbinpb.GetForeignNodesResponse{Nodes: wire.Each(reports, m.codec.EncodeNodeReport)}, err
}

func (m *Manager) getResourceTypeInfo(context.Context, ipc.Caller, *yarnpb.GetAllResourceTypeInfoRequest) (*yarnpb.GetAllResourceTypeInfoResponse, error) {
	return &yarnpb.GetAllResourceTypeInfoResponse{ResourceTypeInfo: m.codec.EncodeTypes()}, nil
}

func (m *Manager) getClusterNodeLabels(context.Context, ipc.Caller, *yarnpb.GetClusterNodeLabelsRequest) (*yarnpb.GetClusterNodeLabelsResponse, error) {
	labels, err := ask(m, (*core.Core).Labels)
	answer := &yarnpb.GetClusterNodeLabelsResponse{}
	for _, p := range labels.Partitions {
		answer.DeprecatedNodeLabels = append(answer.DeprecatedNodeLabels, p.Name)
		answer.NodeLabels = append(answer.NodeLabels, &yarnpb.NodeLabel{Name: &p.Name, IsExclusive: &p.Exclusive})
	}
	return answer, err
}

func (m *Manager) getNodeToLabels(context.Context, ipc.Caller, *yarnpb.GetNodesToLabelsRequest) (*yarnpb.GetNodesToLabelsResponse, error) {
	labelled, err := ask(m, (*core.Core).LabelledNodes)
	answer := &yarnpb.GetNodesToLabelsResponse{}
	for _, node := range slices.SortedFunc(maps.Keys(labelled), id.Node.Compare) {
		answer.NodeToLabels = append(answer.NodeToLabels, &yarnpb.NodeIdToLabels{NodeId: wire.EncodeNode(node), NodeLabels: []string{labelled[node]}})
	}
	return answer, err
}

func (m *Manager) getLabelsToNodes(_ context.Context, _ ipc.Caller, req *yarnpb.GetLabelsToNodesRequest) (*yarnpb.GetLabelsToNodesResponse, error) {
	labelled, err := ask(m, (*core.Core).LabelledNodes)
	members := map[string][]*yarnpb.NodeId{}
	for _, node := range slices.SortedFunc(maps.Keys(labelled), id.Node.Compare) {
		if label := labelled[node]; len(req.GetNodeLabels()) == 0 || slices.Contains(req.GetNodeLabels(), label) {
			members[label] = append(members[label], wire.EncodeNode(node))
		}
	}
	answer := &yarnpb.GetLabelsToNodesResponse{}
	for _, label := range slices.Sorted(maps.Keys(members)) {
		answer.LabelsToNodes = append(answer.LabelsToNodes, &yarnpb.LabelsToNodeIds{NodeLabels: &label, NodeId: members[label]})
	}
	return answer, err
}

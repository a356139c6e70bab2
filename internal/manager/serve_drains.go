package manager

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// refreshNodes puts the include and exclude files in force as they now are, or changes nothing.
func (m *Manager) refreshNodes(ctx context.Context, caller ipc.Caller, req *yarnpb.RefreshNodesRequest) (*yarnpb.RefreshNodesResponse, error) {
	if err := m.as(ctx, caller, (*core.Core).CheckAdmin); err != nil {
		return nil, err
	}
	m.refreshing.Lock()
	defer m.refreshing.Unlock()
	apply := (*core.Core).DismissLeavingNodes
	if req.GetDecommissionType() != yarnpb.DecommissionType_FORCEFUL {
		refresh, err := m.readRefresh(ctx, req)
		if err != nil {
			m.log.Warn("a refresh of the nodes was refused", "user", caller.User, "error", err)
			return nil, protocol.Refuse(protocol.ErrInvalid, "the lists of hosts stay as they were: %v", err)
		}
		apply = func(c *core.Core) { c.RefreshNodes(refresh) }
	}
	m.log.Info("nodes refreshed", "user", caller.User, "how", req.GetDecommissionType())
	return &yarnpb.RefreshNodesResponse{}, m.as(ctx, caller, func(c *core.Core, _ scheduler.User) error { apply(c); return nil })
}

func (m *Manager) readRefresh(ctx context.Context, req *yarnpb.RefreshNodesRequest) (core.Refresh, error) {
	files, err := m.hostFilesNow()
	include, includeErr := readList(includeKey, files.include)
	exclude, excludeErr := readList(excludeKey, files.exclude)
	if err := cmp.Or(err, errors.Join(includeErr, excludeErr)); err != nil {
		return core.Refresh{}, err
	}
	refresh, err := m.prepareRefresh(ctx, hostsOf(include, exclude))
	refresh.Graceful, refresh.Timeout = req.GetDecommissionType() == yarnpb.DecommissionType_GRACEFUL, files.timeout
	if req.DecommissionTimeout != nil {
		refresh.Timeout = time.Duration(req.GetDecommissionTimeout()) * time.Second
	}
	return refresh, err
}

// checkForDecommissioningNodes leaves out the nodes that were only drained. Its
// callers wait for a refresh, and end the wait by force.
func (m *Manager) checkForDecommissioningNodes(ctx context.Context, caller ipc.Caller, _ *yarnpb.CheckForDecommissioningNodesRequest) (*yarnpb.CheckForDecommissioningNodesResponse, error) {
	var nodes []id.Node
	err := m.as(ctx, caller, func(c *core.Core, user scheduler.User) error {
		nodes = c.LeavingNodes()
		return c.CheckAdmin(user)
	})
	return &yarnpb.CheckForDecommissioningNodesResponse{DecommissioningNodes: wire.Each(nodes, wire.EncodeNode)}, err
}

func (m *Manager) drainNodes(ctx context.Context, caller ipc.Caller, req *bobbinpb.DrainNodesRequest) (*bobbinpb.DrainsResponse, error) {
	timeout := wire.Duration(req.GetTimeoutMs(), time.Millisecond)
	switch {
	case req.TimeoutMs == nil:
		timeout = readHostFiles(m.settings.config.Reader()).timeout
	case req.GetTimeoutMs() < 0:
		timeout = -1
	}
	if err := m.as(ctx, caller, func(c *core.Core, user scheduler.User) error {
		return c.DrainNodes(user, wire.DecodeNode(req.GetNode()), timeout)
	}); err != nil {
		return nil, err
	}
	return m.getDrains(ctx, caller, &bobbinpb.GetDrainsRequest{Node: req.GetNode()})
}

func (m *Manager) resumeNodes(ctx context.Context, caller ipc.Caller, req *bobbinpb.ResumeNodesRequest) (*bobbinpb.ResumeNodesResponse, error) {
	return &bobbinpb.ResumeNodesResponse{}, m.as(ctx, caller, func(c *core.Core, user scheduler.User) error {
		return c.ResumeNodes(user, wire.DecodeNode(req.GetNode()))
	})
}

func (m *Manager) getDrains(_ context.Context, _ ipc.Caller, req *bobbinpb.GetDrainsRequest) (*bobbinpb.DrainsResponse, error) {
	reports, err := ask(m, func(c *core.Core) []protocol.DrainReport { return c.Drains(wire.DecodeNode(req.GetNode())) })
	return &bobbinpb.DrainsResponse{Drains: wire.Each(reports, wire.EncodeDrain)}, err
}

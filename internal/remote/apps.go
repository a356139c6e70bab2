package remote

import (
	"context"
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// PollInterval is how often we ask Hadoop's manager, which has no waiting calls.
const PollInterval = 200 * time.Millisecond

// RawReport returns an application's report as it came.
func (c *Cluster) RawReport(ctx context.Context, app id.App) (*yarnpb.ApplicationReport, error) {
	resp, err := Call(ctx, c, rpc.GetApplicationReport, &yarnpb.GetApplicationReportRequest{ApplicationId: wire.EncodeApp(app)})
	return resp.GetApplicationReport(), err
}

// Await returns an application's report once its state or master differs from
// seen's, or after wait. Its usage holds memory and vcores only. Hadoop's
// manager is polled instead, and names no master's container.
func (c *Cluster) Await(ctx context.Context, seen protocol.AppReport, wait time.Duration) (protocol.AppReport, error) {
	req := &bobbinpb.AwaitApplicationRequest{
		ApplicationId: wire.EncodeApp(seen.ID), SeenMaster: wire.EncodeContainer(seen.Attempt.Master), WaitMs: new(int32(wait.Milliseconds())),
	}
	if seen.State != 0 {
		req.SeenState = new(yarnpb.YarnApplicationState(seen.State))
	}
	resp, err := Call(ctx, c, rpc.AwaitApplication, req)
	if errors.Is(err, ipc.ErrNotServed) {
		Sleep(ctx, min(wait, PollInterval))
		resp = &bobbinpb.AwaitApplicationResponse{}
		resp.Report, err = c.RawReport(ctx, seen.ID)
	}
	report := wire.Codec{}.DecodeAppReport(resp.GetReport())
	report.Attempt.Master, report.Attempt.Node = wire.DecodeContainer(resp.GetMaster()), wire.DecodeNode(resp.GetMasterNode())
	return report, err
}

// Report returns an application's report at once.
func (c *Cluster) Report(ctx context.Context, app id.App) (protocol.AppReport, error) {
	return c.Await(ctx, protocol.AppReport{ID: app}, 0)
}

// List returns the applications that have any of the states, any of the types
// and any of the tags. An empty list matches all.
func (c *Cluster) List(ctx context.Context, states []protocol.AppState, types, tags []string) ([]protocol.AppReport, error) {
	raw, err := c.RawList(ctx, states, types, tags)
	return wire.Each(raw, wire.Codec{}.DecodeAppReport), err
}

// RawList is [Cluster.List] in the manager's own messages.
func (c *Cluster) RawList(ctx context.Context, states []protocol.AppState, types, tags []string) ([]*yarnpb.ApplicationReport, error) {
	resp, err := Call(ctx, c, rpc.GetApplications, &yarnpb.GetApplicationsRequest{
		ApplicationTypes: types, ApplicationTags: tags,
		ApplicationStates: wire.Each(states, func(s protocol.AppState) yarnpb.YarnApplicationState { return yarnpb.YarnApplicationState(s) }),
	})
	return resp.GetApplications(), err
}

// Kill ends an application, and returns when the manager says that it has.
func (c *Cluster) Kill(ctx context.Context, app id.App, reason string) error {
	req := &yarnpb.KillApplicationRequest{ApplicationId: wire.EncodeApp(app)}
	if reason != "" {
		req.Diagnostics = &reason
	}
	backoff := Backoff{Policy: Insist}
	for {
		resp, err := Call(ctx, c, rpc.ForceKillApplication, req)
		if err != nil || resp.GetIsKillCompleted() {
			return err
		}
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
	}
}

// Nodes returns the nodes in any of the states, or in every state if none is given.
func (c *Cluster) Nodes(ctx context.Context, states ...protocol.NodeState) ([]protocol.NodeReport, wire.Codec, error) {
	codec, err := c.Codec(ctx)
	if err != nil {
		return nil, codec, err
	}
	resp, err := Call(ctx, c, rpc.GetClusterNodes, &yarnpb.GetClusterNodesRequest{
		NodeStates: wire.Each(states, func(s protocol.NodeState) yarnpb.NodeState { return yarnpb.NodeState(s) }),
	})
	return wire.Each(resp.GetNodeReports(), codec.DecodeNodeReport), codec, err
}

// LocateLogs returns the nodes that may hold an application's logs.
func (c *Cluster) LocateLogs(ctx context.Context, app id.App) ([]id.Node, error) {
	resp, err := Call(ctx, c, rpc.LocateLogs, &bobbinpb.LocateLogsRequest{ApplicationId: wire.EncodeApp(app)})
	return wire.Each(resp.GetNodes(), wire.DecodeNode), err
}

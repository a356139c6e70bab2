package remote

import (
	"context"
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/nodeweb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Foreign says which of a cluster's daemons are Hadoop's own.
type Foreign struct {
	Manager bool
	Nodes   map[id.Node]nodeweb.Node
}

// Foreign asks the manager. Hadoop's cannot tell its nodes apart, so all are taken to be Hadoop's.
func (c *Cluster) Foreign(ctx context.Context) (Foreign, error) {
	resp, err := Call(ctx, c, rpc.GetForeignNodes, &bobbinpb.GetForeignNodesRequest{})
	reports := wire.Each(resp.GetNodes(), wire.Codec{}.DecodeNodeReport)
	f := Foreign{Nodes: map[id.Node]nodeweb.Node{}}
	if errors.Is(err, ipc.ErrNotServed) {
		// So says an earlier release of Bobbin too, but that one has a clock.
		if _, err = Call(ctx, c, rpc.GetClock, &bobbinpb.GetClockRequest{}); errors.Is(err, ipc.ErrNotServed) {
			f.Manager = true
			reports, _, err = c.Nodes(ctx, protocol.NodeRunning, protocol.NodeUnhealthy, protocol.NodeDecommissioning)
		}
	}
	for _, r := range reports {
		f.Nodes[r.ID] = nodeweb.Node{Address: wire.HTTPAddress(r.ID, r.HTTPPort), User: c.user}
	}
	return f, err
}

// MasterContainer returns the container of an attempt's master.
func (c *Cluster) MasterContainer(ctx context.Context, attempt id.Attempt) (id.Container, error) {
	resp, err := Call(ctx, c, rpc.GetApplicationAttemptReport, &yarnpb.GetApplicationAttemptReportRequest{ApplicationAttemptId: wire.EncodeAttempt(attempt)})
	return wire.DecodeContainer(resp.GetApplicationAttemptReport().GetAmContainerId()), err
}

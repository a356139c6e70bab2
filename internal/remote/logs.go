package remote

import (
	"context"
	"fmt"
	"iter"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// ListLogs yields what a node holds of an application's logs, from the first
// container after the given one. An error is the last thing that it yields.
func (c *Cluster) ListLogs(ctx context.Context, node id.Node, app id.App, after id.Container) iter.Seq2[protocol.LogPage, error] {
	return func(yield func(protocol.LogPage, error) bool) {
		for {
			resp, err := Try(ctx, c.Node(node), rpc.ListLogs, &bobbinpb.ListLogsRequest{ApplicationId: wire.EncodeApp(app), After: wire.EncodeContainer(after)})
			if err != nil {
				yield(protocol.LogPage{}, fmt.Errorf("the logs on node %v cannot be read: %w", node, err))
				return
			}
			page := wire.DecodeLogPage(resp)
			if !yield(page, nil) || !page.More || len(page.Containers) == 0 {
				return
			}
			after = page.Containers[len(page.Containers)-1].Container
		}
	}
}

// ReadLog returns what follows a place in a log file now.
func (c *Cluster) ReadLog(ctx context.Context, node id.Node, container id.Container, at protocol.LogCursor) (protocol.LogChunk, error) {
	resp, err := Try(ctx, c.Node(node), rpc.ReadLogs, &bobbinpb.ReadLogsRequest{
		ContainerId: wire.EncodeContainer(container), Cursors: []*bobbinpb.LogCursor{wire.EncodeLogCursor(at)},
	})
	if err != nil || len(resp.GetChunks()) == 0 {
		return protocol.LogChunk{Offset: at.Offset}, err
	}
	return wire.DecodeLogChunk(resp.GetChunks()[0]), nil
}

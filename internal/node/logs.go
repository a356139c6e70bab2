package node

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/logs"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func (n *Node) serveLogs() {
	rpc.ListLogs.Handle(n.server, n.listLogs)
	rpc.ReadLogs.Handle(n.server, n.readLogs)
}

func (n *Node) listLogs(_ context.Context, _ ipc.Caller, request *bobbinpb.ListLogsRequest) (*bobbinpb.ListLogsResponse, error) {
	page, more := n.logs.List(wire.DecodeApp(request.GetApplicationId()), wire.DecodeContainer(request.GetAfter()))
	return &bobbinpb.ListLogsResponse{More: &more, Containers: wire.Each(page, func(l logs.Listing) *bobbinpb.ContainerLogs {
		return &bobbinpb.ContainerLogs{
			ContainerId: wire.EncodeContainer(l.Container), Ended: &l.Ended,
			Files: wire.Each(l.Files, func(f logs.File) *bobbinpb.LogFile {
				return &bobbinpb.LogFile{Name: &f.Name, SizeBytes: &f.SizeBytes, ModifiedMs: new(wire.Millis(f.Modified))}
			}),
		}
	})}, nil
}

func (n *Node) readLogs(ctx context.Context, _ ipc.Caller, request *bobbinpb.ReadLogsRequest) (*bobbinpb.ReadLogsResponse, error) {
	answer, err := n.logs.Read(ctx, logs.Query{
		Container: wire.DecodeContainer(request.GetContainerId()),
		Cursors: wire.Each(request.GetCursors(), func(c *bobbinpb.LogCursor) logs.Cursor {
			return logs.Cursor{Name: c.GetName(), Offset: c.GetOffset()}
		}),
		Wait:     wire.Duration(int64(request.GetWaitMs()), time.Millisecond),
		Attached: request.GetAttached(),
	})
	return &bobbinpb.ReadLogsResponse{
		Chunks:   wire.Each(answer.Chunks, func(data []byte) *bobbinpb.LogChunk { return &bobbinpb.LogChunk{Data: data} }),
		Complete: &answer.Complete,
	}, err
}

// logSubjects is the node as package logs sees it.
type logSubjects struct{ node *Node }

func (s logSubjects) Status(container id.Container) (protocol.ContainerStatus, error) {
	s.node.mu.Lock()
	defer s.node.mu.Unlock()
	return s.node.core.Status(container)
}

func (s logSubjects) Pace(container id.Container, stdoutBytes, stderrBytes int64) {
	if c := s.node.find(container); c != nil {
		c.ifRunning(func(p *shim.Container) { p.Pace(stdoutBytes, stderrBytes) })
	}
}

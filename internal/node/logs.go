package node

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/logs"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// logSettings configures how logs are kept.
type logSettings struct{}

func readLogSettings(*conf.Reader) logSettings { return logSettings{} }

// logKeeper is the node's side of keeping logs.
type logKeeper struct{ *logs.Store }

// openLogs runs once the containers of an earlier daemon are adopted, and before any new one starts.
func (n *Node) openLogs() error {
	n.logs = logKeeper{logs.NewStore(n.settings.LogDirs, logSubjects{n})}
	return nil
}

// keepLogs looks after the logs until the node closes.
func (n *Node) keepLogs() {}

// beginLogs says that a container has its folders, or has failed to get them.
func (n *Node) beginLogs(grant protocol.Grant, _ protocol.Launch) { n.logs.Changed(grant.ID) }

// endLogs says that a container has ended.
func (n *Node) endLogs(container id.Container) { n.logs.Changed(container) }

// endAppLogs says that an application has ended.
func (n *Node) endAppLogs(id.App, string) {}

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

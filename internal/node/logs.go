package node

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/logs"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// openLogs runs once the containers of an earlier daemon are adopted, and before any new one starts.
func (n *Node) openLogs() (err error) {
	running := maps.Collect(n.layout.Apps())
	var adopted []logs.Container
	for _, c := range n.containers {
		running[c.id.App()] = c.user
		adopted = append(adopted, logs.Container{ID: c.id, User: c.user, Master: c.record.Master})
	}
	n.logs, err = logs.Open(logs.Config{
		Settings: n.settings.Logs, ID: n.id, Dirs: n.settings.LogDirs, StateDir: filepath.Join(n.settings.RecoveryDir, "logs"),
		Storage: n.settings.Storage, Node: logSubjects{n}, Log: n.log,
	}, running, adopted)
	return err
}

// keepLogs sets the store looking after the logs, until the node closes.
func (n *Node) keepLogs() { n.logs.Keep(n.ctx) }

// beginLogs says that a container has its folders, or has failed to get them.
func (n *Node) beginLogs(grant protocol.Grant, spec protocol.Launch) {
	paced := slices.Contains(spec.Env, protocol.Variable{Name: "BOBBIN_PACED_OUTPUT", Value: "1"})
	n.logs.Begin(logs.Container{ID: grant.ID, User: grant.User, Master: grant.Master, Paced: paced})
}

// endLogs says that a container has ended.
func (n *Node) endLogs(container id.Container) { n.logs.End(container) }

// endAppLogs says that an application has ended.
func (n *Node) endAppLogs(app id.App, _ string) { n.logs.EndApp(app) }

func (n *Node) serveLogs() {
	rpc.ListLogs.Handle(n.server, n.listLogs)
	rpc.ReadLogs.Handle(n.server, n.readLogs)
}

func (n *Node) listLogs(_ context.Context, _ ipc.Caller, request *bobbinpb.ListLogsRequest) (*bobbinpb.ListLogsResponse, error) {
	page, err := n.logs.List(wire.DecodeApp(request.GetApplicationId()), wire.DecodeContainer(request.GetAfter()))
	return wire.EncodeLogPage(page), err
}

func (n *Node) readLogs(ctx context.Context, _ ipc.Caller, request *bobbinpb.ReadLogsRequest) (*bobbinpb.ReadLogsResponse, error) {
	if request.GetWaitMs() > 0 {
		ipc.Park(ctx)
	}
	answer, err := n.logs.Read(ctx, logs.Query{
		Container: wire.DecodeContainer(request.GetContainerId()),
		Cursors:   wire.Each(request.GetCursors(), wire.DecodeLogCursor),
		Wait:      wire.Duration(int64(request.GetWaitMs()), time.Millisecond),
		Attached:  request.GetAttached(),
	})
	return &bobbinpb.ReadLogsResponse{Chunks: wire.Each(answer.Chunks, wire.EncodeLogChunk), Complete: &answer.Complete}, err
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

func (s logSubjects) Account(user string) (*account.Account, error) {
	return s.node.accounts.Lookup(user)
}

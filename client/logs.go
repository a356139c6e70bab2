package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// ErrLogsCut says that a copy is whole but for what the node's cap had dropped.
// A notice was written in place of each gap.
var ErrLogsCut = errors.New("the node's cap dropped a part of the logs")

// ContainerLogs lists what is in a container's log folder. Unless its command
// redirects them, that includes "stdout" and "stderr".
type ContainerLogs struct {
	Container
	Files []LogFile
	Ended bool // the files are complete
}

// LogFile is one file in a container's log folder.
type LogFile struct {
	Name         string
	SizeBytes    int64 // as written
	DroppedBytes int64 // from its middle, by the node's cap
	Modified     time.Time
}

// Logs lists the logs that the nodes hold of an application, running or ended.
// For a node that cannot be read it yields an error, and goes on to the next.
func (c *Client) Logs(ctx context.Context, app AppID) iter.Seq2[ContainerLogs, error] {
	return func(yield func(ContainerLogs, error) bool) {
		var nodes []id.Node
		parsed, err := id.ParseApp(string(app))
		if err == nil {
			nodes, err = c.cluster.LocateLogs(ctx, parsed)
		}
		if err != nil {
			yield(ContainerLogs{}, err)
		}
		for _, node := range nodes {
			if !c.listLogs(ctx, parsed, node, yield) {
				return
			}
		}
	}
}

func (c *Client) listLogs(ctx context.Context, app id.App, node id.Node, yield func(ContainerLogs, error) bool) bool {
	for page, err := range c.cluster.ListLogs(ctx, node, app, id.Container{}) {
		if err != nil {
			return yield(ContainerLogs{}, err) && ctx.Err() == nil
		}
		for _, logs := range page.Containers {
			container := Container{ID: ContainerID(logs.Container.String()), Node: node.String()}
			files := wire.Each(logs.Files, func(f protocol.LogFile) LogFile { return LogFile(f) })
			if !yield(ContainerLogs{Container: container, Files: files, Ended: logs.Ended}, nil) {
				return false
			}
		}
	}
	return true
}

// LogCopy says which of a container's log files to copy, and where to.
type LogCopy struct {
	Container Container
	// Files maps the name of each file to its writer. A missing file is empty.
	Files map[string]io.Writer
	// Follow goes on until the container has ended, through restarts of its
	// node, within yarn.client.nodemanager-connect.max-wait-ms.
	Follow bool
	// Attached is for following "stdout" and "stderr" of a container that has
	// BOBBIN_PACED_OUTPUT=1 in its environment. Its node then holds it back
	// rather than let it outrun the writers, and drops none of its output.
	Attached bool
	// GiveUp, if set, is asked whenever a followed node does not answer, and
	// ends the copy with that error by returning true.
	GiveUp func(error) bool
}

// CopyLogs copies log files from their start. A writer's error is returned as it is.
func (c *Client) CopyLogs(ctx context.Context, job LogCopy) error {
	container, err := id.ParseContainer(string(job.Container.ID))
	if err != nil {
		return err
	}
	node, err := id.ParseNode(job.Container.Node)
	if err != nil {
		return err
	}
	r := logReader{LogCopy: job, node: c.cluster.Node(node), retry: c.cluster.NodeRetry}
	r.request = &bobbinpb.ReadLogsRequest{ContainerId: wire.EncodeContainer(container), Attached: &job.Attached}
	if job.Follow {
		r.request.WaitMs = new(int32(attachedInterval.Milliseconds()))
	}
	for _, name := range slices.Sorted(maps.Keys(job.Files)) {
		r.request.Cursors = append(r.request.Cursors, &bobbinpb.LogCursor{Name: &name, Offset: new(int64(0))})
	}
	for {
		resp, err := r.read(ctx)
		if err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("the logs of %v on node %v cannot be read: %w", container, node, err))
		}
		moved, err := r.deliver(ctx, resp.GetChunks())
		if err != nil || resp.GetComplete() || !moved && !job.Follow {
			return cmp.Or(err, r.cut)
		}
	}
}

// attachedInterval is how often a node hears from a reader that is still there.
const attachedInterval = 2 * time.Second

type logReader struct {
	LogCopy
	node    *ipc.Client
	request *bobbinpb.ReadLogsRequest // its cursors say how far the writers have got
	retry   conf.Retry
	cut     error // set by the first gap
}

func (r *logReader) read(ctx context.Context) (*bobbinpb.ReadLogsResponse, error) {
	for backoff := (remote.Backoff{Policy: r.retry}); ; {
		resp, err := remote.Try(ctx, r.node, rpc.ReadLogs, r.request)
		if remote.Answered(err) || !r.Follow || ctx.Err() != nil || r.GiveUp != nil && r.GiveUp(err) || !backoff.Wait(ctx) {
			return resp, err
		}
	}
}

// deliver writes chunks out, and reports whether they held anything.
func (r *logReader) deliver(ctx context.Context, chunks []*bobbinpb.LogChunk) (moved bool, err error) {
	if r.Attached {
		ctx, delivered := context.WithCancel(ctx)
		defer delivered()
		defer time.AfterFunc(attachedInterval, func() { r.stayAttached(ctx) }).Stop()
	}
	for i, cursor := range r.request.Cursors {
		if i >= len(chunks) {
			break
		}
		chunk := wire.DecodeLogChunk(chunks[i])
		data := chunk.Data
		if droppedBytes := chunk.Offset - cursor.GetOffset(); droppedBytes > 0 {
			data, r.cut = append([]byte(protocol.GapNotice(droppedBytes)), data...), ErrLogsCut
		}
		if *cursor.Offset = chunk.End(); len(data) == 0 {
			continue
		}
		if _, err := r.Files[cursor.GetName()].Write(data); err != nil {
			return moved, err
		}
		moved = true
	}
	return moved, nil
}

// stayAttached tells the node that the reader lives, while a writer blocks it.
func (r *logReader) stayAttached(ctx context.Context) {
	for ok := true; ok; ok = remote.Sleep(ctx, attachedInterval) {
		// A node that is down is found out by the next read.
		_, _ = remote.Try(ctx, r.node, rpc.ReadLogs, &bobbinpb.ReadLogsRequest{ContainerId: r.request.GetContainerId(), Attached: new(true)})
	}
}

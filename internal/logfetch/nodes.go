package logfetch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// settlePatience is how long the containers of an ended application get to write their last.
const settlePatience = 20 * time.Second

// holding is what is known of one node's share of the logs.
type holding struct {
	node    id.Node
	err     error // it could not be listed to the end
	expired bool
	started int // containers
	found   int
}

// whole reports whether nothing of the node's is left to look for.
func (h *holding) whole() bool { return h.err == nil && !h.expired && h.found >= h.started }

// Once shows the logs as they are now. Its error lists what is missing.
func (f *Fetch) Once(ctx context.Context, v Viewer) error {
	var held []*holding
	deadline := time.Now().Add(settlePatience)
	for _, node := range f.nodes {
		h := &holding{node: node}
		held = append(held, h)
		if err := f.list(ctx, h, deadline, func(page []protocol.ContainerLogs) error { return f.showPage(ctx, v, node, page) }); err != nil {
			return err
		}
	}
	return f.finish(ctx, v, held)
}

func (f *Fetch) showPage(ctx context.Context, v Viewer, node id.Node, page []protocol.ContainerLogs) error {
	s := f.readAhead(ctx, node, page)
	for _, logs := range page {
		f.loseFiles(logs.Container, logs.LostFiles)
		for _, file := range logs.Files {
			from, to := f.window(file.SizeBytes)
			if _, err := f.show(v, s, logs, file, from, to); err != nil && !f.excuse(logs.Container, err) {
				return err
			}
		}
	}
	return nil
}

// list visits the wanted containers of a node, a page at a time. Until the deadline it waits for those of an ended application to end.
func (f *Fetch) list(ctx context.Context, h *holding, deadline time.Time, visit func([]protocol.ContainerLogs) error) error {
	for backoff := (remote.Backoff{Policy: remote.Insist}); ; backoff.Wait(ctx) {
		early, err := f.listPages(ctx, h, f.Ended && time.Now().Before(deadline), visit)
		if !early || err != nil {
			return errors.Join(err, ctx.Err())
		}
	}
}

func (f *Fetch) listPages(ctx context.Context, h *holding, patient bool, visit func([]protocol.ContainerLogs) error) (early bool, err error) {
	var after id.Container
	if f.Container != after {
		after = id.Container{Attempt: f.Container.Attempt, Seq: f.Container.Seq - 1}
	}
	*h = holding{node: h.node}
	first := true
	for page, err := range f.pages(ctx, h.node, after) {
		if h.err = err; first {
			if patient && page.Live > 0 {
				return true, nil
			}
			h.started, h.expired, first = page.Started, page.Expired, false
		}
		var wanted []protocol.ContainerLogs
		for _, logs := range page.Containers {
			f.seen[logs.Container], h.found = true, h.found+1
			logs.Files = slices.DeleteFunc(logs.Files, func(file protocol.LogFile) bool { return !f.wantsFile(file.Name) })
			if f.wants(logs.Container) {
				wanted = append(wanted, logs)
			}
		}
		if err := visit(wanted); err != nil {
			return false, err
		}
		if f.Container != (id.Container{}) { // it would have been the first
			h.started = 0
			break
		}
	}
	return false, nil
}

// unreadError is a failure of the node or the archive, and not of the viewer.
type unreadError struct {
	name string
	error
}

// excuse notes a file that its node did not give, and reports whether that is what went wrong.
func (f *Fetch) excuse(c id.Container, err error) bool {
	unread, ok := errors.AsType[unreadError](err)
	if ok {
		f.loseOf(c, "%s cannot be read to its end: %v", unread.name, unread.error)
	}
	return ok
}

var errShrunk = errors.New("it was removed or started afresh meanwhile")

// show shows a stretch of a file on a node, and returns how far it got.
func (f *Fetch) show(v Viewer, s source, logs protocol.ContainerLogs, file protocol.LogFile, from, to int64) (int64, error) {
	var droppedBytes int64
	read := func(take func(Piece) error) error {
		for from < to {
			chunk, err := s.read(place{logs.Container, protocol.LogCursor{Name: file.Name, Offset: from}})
			if err == nil && (chunk.Offset < from || chunk.End() == from) {
				err = errShrunk
			}
			if err != nil {
				return unreadError{file.Name, err}
			}
			chunk.Offset = min(chunk.Offset, to)
			chunk.Data = chunk.Data[:min(int64(len(chunk.Data)), to-chunk.Offset)]
			if err := take(Piece{LogChunk: chunk, DroppedBytes: chunk.Offset - from}); err != nil {
				return err
			}
			droppedBytes, from = droppedBytes+chunk.Offset-from, chunk.End()
		}
		return nil
	}
	f.shown++
	err := v.Show(Log{LogFile: file, Container: logs.Container, Node: s.node, Running: !logs.Ended, Read: read})
	f.loseBytes(logs.Container, file.Name, droppedBytes)
	return from, err
}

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

// follower knows how far each log has been shown.
type follower struct {
	*Fetch
	viewer  Viewer
	offsets map[id.Container]map[string]int64 // of the running containers
	done    map[id.Container]bool
}

// Follow shows what is new in the logs until the application, or the one
// container that was asked for, has ended. It waits out the restarts of daemons.
func (f *Fetch) Follow(ctx context.Context, v Viewer) error {
	w := follower{Fetch: f, viewer: v, offsets: map[id.Container]map[string]int64{}, done: map[id.Container]bool{}}
	for {
		began := time.Now()
		held, err := w.round(ctx)
		if err != nil {
			return err
		}
		if f.Ended || w.done[f.Container] {
			for c := range w.offsets {
				f.loseOf(c, "its end was not seen")
			}
			return f.finish(ctx, v, held)
		}
		// A large application takes long to list, and its nodes have other work.
		remote.Sleep(ctx, min(max(remote.PollInterval, 2*time.Since(began)), 5*time.Second))
		if err := f.locate(ctx); err != nil {
			return err
		}
	}
}

func (w *follower) round(ctx context.Context) (held []*holding, err error) {
	deadline := time.Now().Add(settlePatience)
	for _, node := range w.nodes {
		h := &holding{node: node}
		held = append(held, h)
		if err := w.list(ctx, h, deadline, func(page []protocol.ContainerLogs) error { return w.advanceAll(ctx, node, page) }); err != nil {
			return nil, err
		}
	}
	return held, nil
}

func (w *follower) advanceAll(ctx context.Context, node id.Node, page []protocol.ContainerLogs) error {
	page = slices.DeleteFunc(page, func(logs protocol.ContainerLogs) bool { return w.done[logs.Container] })
	s := w.readAhead(ctx, node, slices.DeleteFunc(slices.Clone(page), func(logs protocol.ContainerLogs) bool { return w.offsets[logs.Container] != nil }))
	for _, logs := range page {
		if err := w.advance(s, logs); err != nil {
			return err
		}
	}
	return nil
}

func (w *follower) advance(s source, logs protocol.ContainerLogs) error {
	c, whole := logs.Container, true
	before, offsets := w.offsets[c], map[string]int64{}
	for _, file := range logs.Files {
		from, to := w.window(file.SizeBytes)
		last, known := before[file.Name]
		if known {
			from = last
		}
		if last > file.SizeBytes { // it was started afresh
			from = 0
		}
		var err error
		if offsets[file.Name] = from; from < to || !known {
			offsets[file.Name], err = w.show(w.viewer, s, logs, file, from, to)
		}
		if _, unread := errors.AsType[unreadError](err); err != nil && !unread {
			return err
		}
		whole = whole && err == nil // or else the next round tries again
	}
	if w.offsets[c] = offsets; logs.Ended && whole {
		delete(w.offsets, c)
		w.done[c] = true
		w.loseFiles(c, logs.LostFiles)
	}
	return nil
}

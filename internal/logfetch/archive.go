package logfetch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/logarchive"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// finish turns to the archive for what the nodes have not given.
func (f *Fetch) finish(ctx context.Context, v Viewer, held []*holding) error {
	named := f.named()
	if f.sawNamed() || f.unknown == nil && len(named) == 0 && !slices.ContainsFunc(held, func(h *holding) bool { return !h.whole() }) {
		return f.verdict()
	}
	parts, done, err := f.archived(ctx)
	defer done()
	if err != nil {
		f.loseOfNode("the aggregated logs cannot be read: %v", err)
	}
	for _, p := range parts {
		if !slices.ContainsFunc(held, func(h *holding) bool { return p.Of(h.node) }) && (f.Node == id.Node{} || p.Of(f.Node)) {
			held = append(held, &holding{node: p.Node, err: errGone})
		}
	}
	for _, h := range held {
		own := slices.DeleteFunc(slices.Clone(parts), func(p logarchive.Part) bool { return !p.Of(h.node) })
		if h.whole() && h.found > 0 && len(named) == 0 {
			own = nil
		}
		if err := f.complete(ctx, v, h, own); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), f.verdict())
}

var errGone = errors.New("the node is gone")

// archived returns no parts if aggregation is off.
func (f *Fetch) archived(ctx context.Context) (parts []logarchive.Part, done func(), err error) {
	done = func() {}
	r := f.Config.Reader()
	settings := logarchive.ReadSettings(r)
	if !settings.Enabled {
		return nil, done, r.Err()
	}
	mounts := storage.NewMounts(f.Config, remote.UserName())
	done = func() { mounts.Close() }
	archive, err := logarchive.Open(ctx, mounts, settings)
	if err != nil {
		return nil, done, err
	}
	parts, err = archive.Folder(cmp.Or(f.Owner, remote.UserName()), f.App).Parts(ctx)
	return parts, done, err
}

// viewerError passes through the reading of a part.
type viewerError struct{ error }

// complete shows what the archive adds to a node's logs, and notes what is still missing.
func (f *Fetch) complete(ctx context.Context, v Viewer, h *holding, parts []logarchive.Part) error {
	added := map[id.Container]bool{}
	var latest logarchive.Notes
	for _, p := range parts {
		notes, err := p.Read(ctx, logarchive.Visitor{
			Container: func(c id.Container) bool {
				if !f.seen[c] {
					f.seen[c], added[c], h.found = true, true, h.found+1
				}
				return added[c] && f.wants(c)
			},
			File: func(c id.Container, file logarchive.File) error { return f.showArchived(v, h.node, p, c, file) },
		})
		if failure, ok := errors.AsType[viewerError](err); ok {
			return failure.error
		}
		switch {
		case err != nil:
			f.losses.add(&f.losses.ofFiles, "%v", err)
			notes = logarchive.Notes{Number: latest.Number + 1, Last: true} // so that it is told only once
		case notes.Number > latest.Number+1 && len(added) > 0:
			f.losses.add(&f.losses.ofFiles, "node %v: %d earlier uploads have been removed from the aggregated logs", h.node, notes.Number-latest.Number-1)
		}
		f.noteLosses(notes.Losses, added)
		latest, h.started = notes, max(h.started, notes.Containers)
	}
	f.account(h, latest, len(added) > 0)
	return nil
}

func (f *Fetch) noteLosses(losses []logarchive.Loss, added map[id.Container]bool) {
	for _, loss := range losses {
		c, _ := id.ParseContainer(loss.Container) // one that is no id was not added
		if !added[c] || !f.wants(c) {
			continue
		}
		if f.loseFiles(c, loss.Files); f.wantsFile(loss.File) {
			f.loseBytes(c, loss.File, loss.Bytes)
		}
	}
}

func (f *Fetch) account(h *holding, latest logarchive.Notes, fromArchive bool) {
	archived := latest.Number > 0
	switch {
	case h.err != nil && archived && !latest.Last:
		to := &f.losses.ofNodes
		if fromArchive {
			to = &f.losses.ofFiles
		}
		f.losses.add(to, "node %v: whatever followed its last upload is missing: %v", h.node, h.err)
	case h.err != nil && !archived:
		f.loseOfNode("%v", h.err)
	case h.expired && !archived && f.unknown == nil:
		f.loseOfNode("node %v: its logs have expired, by yarn.nodemanager.log.retain-seconds or for want of room", h.node)
	case h.found < h.started:
		f.loseOfNode("node %v: the logs of %d of its %d containers are gone, for want of room or with a disk", h.node, h.started-h.found, h.started)
	}
}

func (f *Fetch) showArchived(v Viewer, node id.Node, p logarchive.Part, c id.Container, file logarchive.File) error {
	if !f.wantsFile(file.Name) {
		return nil
	}
	read := func(take func(Piece) error) error {
		from, to := f.window(file.SizeBytes)
		if _, err := io.CopyN(io.Discard, file.Contents, from); err != nil {
			return unreadError{file.Name, err}
		}
		for data := make([]byte, min(to-from, 256<<10)); from < to; from += int64(len(data)) {
			data = data[:min(to-from, int64(len(data)))]
			if _, err := io.ReadFull(file.Contents, data); err != nil {
				return unreadError{file.Name, err}
			}
			if err := take(Piece{LogChunk: protocol.LogChunk{Offset: from, Data: data}}); err != nil {
				return err
			}
		}
		return nil
	}
	f.shown++
	info := protocol.LogFile{Name: file.Name, SizeBytes: file.SizeBytes, Modified: p.Modified}
	err := v.Show(Log{LogFile: info, Container: c, Node: node, Archived: true, Read: read})
	if unread, ok := errors.AsType[unreadError](err); ok || err == nil {
		return unread.error
	}
	return viewerError{err}
}

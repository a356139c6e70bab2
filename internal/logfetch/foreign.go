package logfetch

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/nodeweb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// locateForeign learns which nodes are Hadoop's. Those cannot list the containers
// that have ended on them, so the manager's account has to.
func (f *Fetch) locateForeign(ctx context.Context) error {
	foreign, err := f.cluster.Foreign(ctx)
	f.foreign = foreign.Nodes
	if err != nil || !slices.ContainsFunc(f.nodes, func(node id.Node) bool { _, is := f.foreign[node]; return is }) {
		return err
	}
	answer, err := remote.Call(ctx, f.cluster, rpc.GetAccount, &bobbinpb.GetAccountRequest{ApplicationId: wire.EncodeApp(f.App)})
	f.known = wire.Codec{}.DecodeAccount(answer, f.Owner)
	return err
}

// pages is [remote.Cluster.ListLogs] for either kind of node.
func (f *Fetch) pages(ctx context.Context, node id.Node, after id.Container) iter.Seq2[protocol.LogPage, error] {
	if _, foreign := f.foreign[node]; !foreign {
		return f.cluster.ListLogs(ctx, node, f.App, after)
	}
	return func(yield func(protocol.LogPage, error) bool) {
		if page, err := f.listForeign(ctx, node); yield(page, nil) && err != nil {
			yield(protocol.LogPage{}, fmt.Errorf("the logs on Hadoop's node %v: %w", node, err))
		}
	}
}

func (f *Fetch) listForeign(ctx context.Context, node id.Node) (page protocol.LogPage, _ error) {
	containers, complete := f.containersOn(node)
	for _, c := range containers {
		ended, err := f.foreign[node].Ended(ctx, c)
		if err != nil {
			return page, err
		}
		// For an application that it has forgotten, it has no word but a server's error.
		files, err := f.foreign[node].Files(ctx, c)
		if _, refused := errors.AsType[*protocol.Refusal](err); err != nil && (!refused || !ended) && !errors.Is(err, nodeweb.ErrAbsent) {
			return page, err
		}
		if len(files) > 0 {
			page.Containers = append(page.Containers, protocol.ContainerLogs{Container: c, Files: files, Ended: ended})
		}
		if len(files) > 0 || ended {
			page.Started++
		}
		if !ended {
			page.Live++
		}
	}
	if !complete {
		return page, errors.New("the manager remembers only some of so many containers: name others with -containerId")
	}
	return page, nil
}

// containersOn returns the wanted containers that may have logs on a node, and whether that is all of them.
func (f *Fetch) containersOn(node id.Node) (containers []id.Container, complete bool) {
	if f.Container != (id.Container{}) {
		return []id.Container{f.Container}, true
	}
	launched := slices.DeleteFunc(slices.Clone(f.known.Listed), func(r protocol.ContainerReport) bool { return r.Exit == exit.Invalid })
	for _, r := range append(launched, f.known.Running...) {
		if r.Node == node && f.wants(r.ID) {
			containers = append(containers, r.ID)
		}
	}
	slices.SortFunc(containers, id.Container.Compare)
	return containers, f.known.Masters.Containers+f.known.Tasks.Containers <= int64(len(f.known.Listed))
}

// readLog is [remote.Cluster.ReadLog] for either kind of node.
func (f *Fetch) readLog(ctx context.Context, node id.Node, p place) (protocol.LogChunk, error) {
	if web, foreign := f.foreign[node]; foreign {
		return web.Read(ctx, p.container, p.LogCursor)
	}
	return f.cluster.ReadLog(ctx, node, p.container, p.LogCursor)
}

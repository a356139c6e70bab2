package logfetch

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/nodeweb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/logarchive"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// ForeignCopy follows some log files of one container on a node of Hadoop's.
type ForeignCopy struct {
	Cluster   *remote.Cluster
	Config    *conf.Config
	Container id.Container // which its node has accepted
	Node      id.Node
	Web       nodeweb.Node
	Files     map[string]io.Writer // by name; a missing file is empty
	// GiveUp is asked whenever the node does not answer.
	GiveUp func(error) bool

	offsets map[string]int64
}

var errRemoved = errors.New("the node of Hadoop's has removed it")

// Run returns once the container has ended and its files are copied. A writer's error is returned as it is.
func (c *ForeignCopy) Run(ctx context.Context) error {
	c.offsets = map[string]int64{}
	pause, outage := remote.Backoff{Policy: conf.Retry{Interval: time.Second, MaxWait: remote.Forever}}, remote.Backoff{Policy: c.Cluster.NodeRetry}
	for pause.Wait(ctx) {
		ended, err := c.Web.Ended(ctx, c.Container)
		if err == nil {
			err = c.copyNews(ctx)
		}
		absent := errors.Is(err, nodeweb.ErrAbsent)
		if failure, ok := errors.AsType[viewerError](err); ok {
			return failure.error
		}
		switch {
		case ended && absent:
			return c.copyAggregated(ctx)
		case ended && err == nil:
			return nil
		case err == nil || absent:
			outage = remote.Backoff{Policy: c.Cluster.NodeRetry}
		case remote.Answered(err) || c.GiveUp(err) || !outage.Wait(ctx):
			return err
		}
	}
	return ctx.Err()
}

func (c *ForeignCopy) copyNews(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		for more := true; more; {
			chunk, err := c.Web.Read(ctx, c.Container, protocol.LogCursor{Name: name, Offset: c.offsets[name]})
			if err != nil {
				return err
			}
			if _, err := c.Files[name].Write(chunk.Data); err != nil {
				return viewerError{err}
			}
			c.offsets[name], more = chunk.End(), len(chunk.Data) == nodeweb.MaxChunkBytes
		}
	}
	return nil
}

// copyAggregated goes on from the aggregated logs, to which a node moves an
// application's as soon as that ends. Its upload gets its name a moment after the files go.
func (c *ForeignCopy) copyAggregated(ctx context.Context) error {
	report, err := c.Cluster.Report(ctx, c.Container.App())
	if err != nil || !report.State.Ended() {
		return err // or else the container never got as far as to write them
	}
	if !logarchive.ReadSettings(c.Config.Reader()).Enabled {
		return errRemoved
	}
	f := Fetch{Query: Query{App: report.ID, Owner: report.User, Config: c.Config}}
	for backoff := (remote.Backoff{Policy: conf.Retry{Interval: time.Second, MaxWait: settlePatience}}); ; {
		parts, done, err := f.archived(ctx)
		i := slices.IndexFunc(parts, func(p logarchive.Part) bool { return p.Of(c.Node) })
		if i >= 0 {
			_, err = parts[i].Read(ctx, logarchive.Visitor{Container: func(k id.Container) bool { return k == c.Container }, File: c.copyRest})
		}
		if done(); i >= 0 || err != nil {
			return err
		}
		if !backoff.Wait(ctx) {
			return errRemoved
		}
	}
}

func (c *ForeignCopy) copyRest(_ id.Container, file logarchive.File) error {
	w := c.Files[file.Name]
	if w == nil {
		return nil
	}
	_, err := io.CopyN(io.Discard, file.Contents, min(c.offsets[file.Name], file.SizeBytes))
	if err == nil {
		_, err = io.Copy(w, file.Contents)
	}
	return err
}

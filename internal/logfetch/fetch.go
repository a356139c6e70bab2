// Package logfetch gathers an application's logs from its nodes and from the
// archive, and accounts for whatever it cannot get.
package logfetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/nodeweb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// Stand-ins for an attempt's number, in [Query.Masters].
const (
	LatestMaster = -1
	EveryMaster  = 0
)

// Query says which logs are wanted. A field other than App and SizeBytes that is left zero rules nothing out.
type Query struct {
	App       id.App
	Attempt   id.Attempt
	Container id.Container
	Masters   []int32 // by their attempts' numbers
	Node      id.Node
	Files     *regexp.Regexp
	SizeBytes int64 // of each file: from its start, or if negative from its end
	// Since, with a negative SizeBytes, leaves out what lies before this offset, unless the file is shorter.
	Since int64

	Owner  string // for an application that the manager does not know
	Config *conf.Config
}

// Log is a file, or the stretch of one that a part of the archive holds.
type Log struct {
	protocol.LogFile
	Container id.Container
	Node      id.Node
	Archived  bool
	Running   bool
	// Read passes on the contents. It may be called once, while the log is being shown.
	Read func(take func(Piece) error) error
}

// Piece is a stretch of a log, and the gap before it. Data is valid until the next.
type Piece struct {
	protocol.LogChunk
	DroppedBytes int64
}

// Viewer is shown logs. Its error ends the fetch.
type Viewer interface{ Show(Log) error }

// Fetch is one gathering of logs.
type Fetch struct {
	Ended bool // the application has, or the manager does not know it

	Query
	cluster *remote.Cluster
	nodes   []id.Node
	foreign map[id.Node]nodeweb.Node // the nodes that are Hadoop's
	known   protocol.Account         // read only if it ran on any of those
	unknown error                    // why the manager could not name them
	masters []id.Container
	shown   int
	losses  losses
	seen    map[id.Container]bool // all that have logs anywhere, wanted or not
}

// Begin asks the manager about the application.
func Begin(ctx context.Context, cluster *remote.Cluster, q Query) (*Fetch, error) {
	f := &Fetch{Query: q, cluster: cluster, seen: map[id.Container]bool{}}
	if f.unknown = f.locate(ctx); f.unknown != nil {
		f.Ended = true
		if slices.Contains(q.Masters, LatestMaster) {
			return nil, fmt.Errorf("the latest attempt is not known, so give -am a number or ALL: %w", f.unknown)
		}
		// Nodes keep logs for a while, whatever the manager remembers.
		if errors.Is(f.unknown, protocol.ErrUnknownApp) {
			reports, _, _ := cluster.Nodes(ctx, protocol.NodeRunning, protocol.NodeUnhealthy, protocol.NodeDecommissioning) // the archive may do
			f.nodes = wire.Each(reports, func(r protocol.NodeReport) id.Node { return r.ID })
			foreign, _ := cluster.Foreign(ctx) // likewise
			f.foreign = foreign.Nodes
		}
		if q.Node != (id.Node{}) {
			f.nodes = []id.Node{q.Node}
		}
	}
	return f, ctx.Err()
}

// locate reads the state first, so that the nodes of an ended application are all of them.
func (f *Fetch) locate(ctx context.Context) error {
	report, err := f.cluster.Report(ctx, f.App)
	if err != nil {
		return err
	}
	f.Ended, f.Owner = report.State.Ended(), report.User
	if f.nodes, err = f.cluster.LocateLogs(ctx, f.App); err != nil {
		return err
	}
	f.nodes = slices.DeleteFunc(f.nodes, func(node id.Node) bool { return !either(f.Node, node) })
	if err := f.locateForeign(ctx); err != nil || len(f.Masters) == 0 {
		return err
	}
	answer, err := remote.Call(ctx, f.cluster, rpc.GetApplicationAttempts, &yarnpb.GetApplicationAttemptsRequest{ApplicationId: wire.EncodeApp(f.App)})
	f.masters = nil
	for i, attempt := range answer.GetApplicationAttempts() {
		master := wire.DecodeContainer(attempt.GetAmContainerId())
		if f.wantsMasterOf(master.Attempt) || slices.Contains(f.Masters, LatestMaster) && i == len(answer.GetApplicationAttempts())-1 {
			f.masters = append(f.masters, master)
		}
	}
	return err
}

// either reports whether a value is the wanted one, or none is wanted in particular.
func either[T comparable](wanted, value T) bool { return cmp.Or(wanted, value) == value }

func (q Query) wantsMasterOf(attempt id.Attempt) bool {
	return slices.Contains(q.Masters, EveryMaster) || slices.Contains(q.Masters, attempt.Seq)
}

func (f *Fetch) wants(c id.Container) bool {
	switch {
	case !either(f.Attempt, c.Attempt) || !either(f.Container, c):
		return false
	case len(f.Masters) == 0:
		return true
	case f.unknown != nil: // a master is nearly always its attempt's first container
		return f.wantsMasterOf(c.Attempt) && c == id.NewContainer(c.Attempt, c.Epoch(), 1)
	}
	return slices.Contains(f.masters, c)
}

func (q Query) wantsFile(name string) bool { return q.Files == nil || q.Files.MatchString(name) }

// window returns the stretch that is wanted of a file.
func (q Query) window(sizeBytes int64) (from, to int64) {
	if q.SizeBytes < 0 {
		if q.Since <= sizeBytes {
			from = q.Since
		}
		return max(sizeBytes+q.SizeBytes, from), sizeBytes
	}
	return 0, min(sizeBytes, q.SizeBytes)
}

// named returns the containers that were asked for one by one, if they were.
func (f *Fetch) named() []id.Container {
	if f.Container != (id.Container{}) {
		return []id.Container{f.Container}
	}
	return f.masters
}

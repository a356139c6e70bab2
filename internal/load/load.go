// Package load puts work on a ResourceManager, Bobbin's or Hadoop's, through the
// real protocols and with no process behind it. Hollow nodes offer room and
// accept masters. The master of an [App] asks for containers and holds them, and
// that of a [Stream] has the nodes say that they ran.
//
// Nothing here keeps time. The caller sends every heartbeat, in lock step with
// [Driver.Round], or at any pace with [Node.Beat], [App.Beat] and [Stream.Beat].
package load

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// operator is the user that nodes and administrative calls claim to be.
const operator = "yarn"

// Driver owns the hollow nodes and applications of one manager. It is safe for
// concurrent use, but each [Node], [App] and [Stream] takes one call at a time.
type Driver struct {
	// Terse has the nodes tell of a container only when it changes, as Bobbin's
	// do. Hadoop's manager would take the others for lost.
	Terse atomic.Bool

	addresses conf.Addresses
	codec     wire.Codec

	mu       sync.Mutex
	nodes    []*Node
	apps     []*App // in order of submission
	streams  []*Stream
	byID     map[id.App]*App
	nodeByID map[id.Node]*Node
}

// New returns a driver of the manager at these addresses.
func New(addresses conf.Addresses) *Driver {
	return &Driver{addresses: addresses, byID: map[id.App]*App{}, nodeByID: map[id.Node]*Node{}}
}

// AddLabel adds a partition to the cluster.
func (d *Driver) AddLabel(ctx context.Context, name string, exclusive bool) error {
	_, err := callOnce(ctx, d.addresses.Admin, operator, rpc.AddToClusterNodeLabels, &yarnpb.AddToClusterNodeLabelsRequest{
		NodeLabels: []*yarnpb.NodeLabel{{Name: &name, IsExclusive: &exclusive}},
	})
	return err
}

// Round sends a heartbeat from every node, and then from every [App]. It
// reports whether any of them had news to tell or to hear.
func (d *Driver) Round(ctx context.Context) (news bool, err error) {
	nodes, apps := d.members()
	for _, n := range nodes {
		heard, err := n.Beat(ctx)
		if err != nil {
			return false, err
		}
		news = news || heard
	}
	for _, a := range apps {
		heard, err := a.Beat(ctx)
		if err != nil {
			return false, err
		}
		news = news || heard
	}
	return news, nil
}

// Close drops every connection, without a word to the manager. No other call may be under way.
func (d *Driver) Close() error {
	var errs []error
	nodes, apps := d.members()
	for _, n := range nodes {
		errs = append(errs, n.close())
	}
	for _, a := range apps {
		errs = append(errs, a.close())
	}
	for _, s := range d.streams {
		errs = append(errs, s.scheduler.Close())
	}
	return errors.Join(errs...)
}

func (d *Driver) members() ([]*Node, []*App) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clip(d.nodes), slices.Clip(d.apps)
}

func (d *Driver) app(app id.App) *App {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byID[app]
}

func (d *Driver) node(node id.Node) *Node {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.nodeByID[node]
}

// callOnce makes one call over a connection of its own.
func callOnce[Req, Resp any](ctx context.Context, address, user string, method ipc.Method[Req, Resp], req *Req) (*Resp, error) {
	client := ipc.NewClient(address, ipc.ClientOptions{User: user})
	defer client.Close()
	return method.Call(ctx, client, req)
}

// Package client submits applications to a YARN cluster, watches and kills
// them, and reads their logs. To write an application's master, see package
// appmaster.
//
// It works with Hadoop's own daemons too, with two exceptions: it reads no logs from
// Hadoop's nodes, and Hadoop's manager keeps no [Note] and carries no [Shipment].
//
// docs/own-master.md in the repository is a tutorial.
package client

import (
	"context"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// Errors to test for with errors.Is.
var (
	// ErrNoCluster says that [Open] found no configuration.
	ErrNoCluster = remote.ErrNoCluster
	// ErrNotFound says that the cluster knows of no such application.
	ErrNotFound error = protocol.ErrUnknownApp
)

// Config says which cluster to use. The zero value finds it as the bobbin command does.
type Config struct {
	// ConfDir is the folder that holds yarn-site.xml. If it is empty, the first
	// of these is used: $YARN_CONF_DIR, $HADOOP_CONF_DIR, and that of a `bobbin
	// up` running in its default folder.
	ConfDir string
	// OnOutage, if set, is called with the error when a call starts to wait for
	// the manager, and with nil when the manager is back.
	OnOutage func(error)
	// AsApp, in a master's container, calls with the token that the manager gave
	// the application. It reads as the application's user, and changes nothing.
	AsApp bool
}

// Client talks to one cluster, as $HADOOP_USER_NAME or else as the process's
// user. It is safe for concurrent use.
//
// Until the manager has answered once, calls fail promptly if it cannot be
// reached. From then on they wait for it to come back, for as long as
// yarn.resourcemanager.connect.max-wait.ms allows.
type Client struct {
	cluster *remote.Cluster
}

// Open reads a cluster's configuration. It makes no connection yet.
func Open(config Config) (*Client, error) {
	cluster, err := remote.Open(remote.Options{ConfDir: config.ConfDir, OnOutage: config.OnOutage, AsApp: config.AsApp})
	if err != nil {
		return nil, err
	}
	return &Client{cluster: cluster}, nil
}

// Close ends the client's connections, and any calls under way. Applications go on.
func (c *Client) Close() { c.cluster.Close() }

// Node describes a machine that takes containers.
type Node struct {
	ID         string // host:port
	Rack       string
	Label      string // its partition; empty for the default one
	Capacity   Resources
	Granted    Resources
	Containers int
}

// Nodes returns the nodes that are in service.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	reports, codec, err := c.cluster.Nodes(ctx, protocol.NodeRunning)
	return wire.Each(reports, func(r protocol.NodeReport) Node {
		return Node{
			ID: r.ID.String(), Rack: r.Rack, Label: r.Label, Containers: int(r.Containers),
			Capacity: Resources(launch.SizeOf(r.Capacity, codec.Types)), Granted: Resources(launch.SizeOf(r.Granted, codec.Types)),
		}
	}), err
}

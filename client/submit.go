package client

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// AppID names an application, as in application_1700000000000_0007.
type AppID string

// Application is what to submit. Only Master and MasterSize are required, and
// not even those if it is Unmanaged.
type Application struct {
	Name     string
	Type     string // the kind of framework, such as SPARK
	Queue    string // empty leaves it to the cluster's placement rules
	Tags     []string
	Priority *int   // higher goes first; nil takes the queue's default
	Label    string // the partition of nodes on which its containers run
	// BobbinNodesOnly keeps its containers off any of Hadoop's NodeManagers that
	// have joined Bobbin's manager. So does a Shipment that carries files, and a
	// master that is [NodeBobbin].
	BobbinNodesOnly bool

	// Master is the program that asks for the application's other containers.
	Master     Command
	MasterSize Resources
	// Shipment, if set, holds files of this machine that its containers name.
	Shipment *Shipment
	// Unmanaged says that the cluster should start no master, because the
	// submitter will register as one.
	Unmanaged bool

	MaxAttempts    int           // how many masters may be tried; 0 takes the cluster's default
	FailureWindow  time.Duration // older failures of its master are forgiven; 0 forgives none
	KeepContainers bool          // containers outlive a failed master, and pass to the next
	MaxWait        time.Duration // it fails if no container but its master has been granted by then; 0 takes the queue's
	Lifetime       time.Duration // it is killed this long after submission; 0 takes the queue's
}

// Submit hands an application to the cluster, and returns once it is stored.
// If the connection fails or ctx ends, an id that comes with the error names an
// application that may exist.
func (c *Client) Submit(ctx context.Context, app Application) (AppID, error) {
	s := protocol.Submission{
		Name: app.Name, Type: app.Type, Queue: app.Queue, Tags: app.Tags, Label: app.Label, Unmanaged: app.Unmanaged,
		MaxAttempts: int32(min(max(app.MaxAttempts, 0), math.MaxInt32)), FailureWindow: app.FailureWindow, KeepContainers: app.KeepContainers,
		MaxWait: app.MaxWait, Lifetime: app.Lifetime, NativeOnly: app.BobbinNodesOnly || slices.Contains(app.Master.Args, NodeBobbin),
	}
	if app.Priority != nil {
		s.Priority = new(int32(min(max(*app.Priority, math.MinInt32), math.MaxInt32)))
	}
	var codec wire.Codec
	var err error
	if len(app.MasterSize.Other) > 0 {
		if codec, err = c.cluster.Codec(ctx); err != nil {
			return "", err
		}
	}
	if !app.Unmanaged {
		if s.Master, err = launch.Build(app.Master.Args, app.Master.Env, app.Master.Files); err != nil {
			return "", fmt.Errorf("the master: %w", err)
		}
		size, err := launch.Size(app.MasterSize).Vector(codec.Types)
		if err != nil {
			return "", fmt.Errorf("the master: %w", err)
		}
		s.MasterAsks = []resource.Request{{Size: size, Place: resource.Anywhere, Count: 1, Label: app.Label}}
	}
	submitted, err := c.cluster.Submit(ctx, codec, s, app.Shipment.content()...)
	if submitted == (id.App{}) {
		return "", err
	}
	return AppID(submitted.String()), err
}

// Kill ends an application, and returns once the cluster has recorded that. The
// reason joins its diagnostics. To kill one that has ended does nothing.
func (c *Client) Kill(ctx context.Context, app AppID, reason string) error {
	parsed, err := id.ParseApp(string(app))
	if err != nil {
		return err
	}
	return c.cluster.Kill(ctx, parsed, reason)
}

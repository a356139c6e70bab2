package master

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
)

// containers runs each attempt in a container of its own.
type containers struct {
	*master
	command  client.Command // its Env changes with each attempt
	requests map[core.Task]appmaster.RequestID
	askers   map[appmaster.RequestID]core.Task
	granted  client.Container // the one that the core is being told of
	homes    map[*attempt]client.ContainerID
	tenants  map[client.ContainerID]*attempt
}

// startContainers starts the job, which runs until ctx ends or halt is called.
func (m *master) startContainers(ctx context.Context, config core.Config, halt func(error)) error {
	nodes, err := m.survey(ctx)
	if err != nil {
		return err
	}
	// The node's own name is loopback, unless its operator chose otherwise.
	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("NM_HOST"), "0"))
	if err != nil {
		return err
	}
	c := &containers{
		master: m, command: job.Command(m.plan, job.TaskCommand),
		requests: map[core.Task]appmaster.RequestID{}, askers: map[appmaster.RequestID]core.Task{},
		homes: map[*attempt]client.ContainerID{}, tenants: map[client.ContainerID]*attempt{},
	}
	c.command.Env[job.MasterVariable] = listener.Addr().String()
	if config.Reduces > 0 {
		c.command.Services = map[string][]byte{shuffle.Service: shuffle.ServiceData(m.id, m.staging.Secret.Shuffle())}
	}
	m.begin(config, nodes, c)
	// The server lasts as long as the process, so that the last task gets its answer.
	go func() { halt(m.newServer().Serve(listener)) }()
	go func() { halt(m.listen(ctx, func(e appmaster.Event) { c.handle(ctx, e) })) }()
	return nil
}

func (m *master) survey(ctx context.Context) ([]core.Node, error) {
	nodes, err := m.cluster.Nodes(ctx)
	return wire.Each(nodes, func(n client.Node) core.Node { return core.Node{ID: n.ID, Rack: n.Rack} }), err
}

func (c *containers) handle(ctx context.Context, event appmaster.Event) {
	switch e := event.(type) {
	case appmaster.Granted:
		c.meet(ctx, e.Node)
		c.step(func(now time.Time) { c.take(now, e) })
	case appmaster.Ended:
		c.step(func(now time.Time) {
			if a := c.tenants[e.ID]; a != nil {
				delete(c.tenants, e.ID)
				delete(c.homes, a)
				c.ended(now, a, exit.Status(e.Exit), e.Diagnostics)
			}
		})
	case appmaster.NodeLost:
		c.step(func(now time.Time) { c.job.NodeLost(now, e.Node) })
	case appmaster.Rejected:
		c.step(func(now time.Time) {
			if t, asked := c.askers[e.Request]; asked {
				c.job.Abort(now, fmt.Sprintf("no %v task can start: lower mapreduce.%[1]v.memory.mb or mapreduce.%[1]v.cpu.vcores if they are too large: %v", t.Kind, e.Err))
			}
		})
	}
}

// meet learns of a node that has joined since the last survey.
func (c *containers) meet(ctx context.Context, node string) {
	c.mu.Lock()
	known := c.job.Knows(node)
	c.mu.Unlock()
	if known {
		return
	}
	if nodes, err := c.survey(ctx); err == nil { // a node can be used without knowing its rack
		c.step(func(time.Time) { c.job.Survey(nodes) })
	}
}

// take gives a grant to the task that asked. Package appmaster has matched it
// to the request whose hosts or racks are nearest.
func (c *containers) take(now time.Time, grant appmaster.Granted) {
	t, asked := c.askers[grant.Request]
	if asked {
		c.cancel(t)
		c.granted = grant.Container
	}
	if !asked || !c.job.Granted(now, t, grant.Node, grant.Size.MemoryMB) {
		c.am.Release(grant.ID)
	}
}

func (c *containers) ask(a core.Ask) error {
	request, err := c.am.Ask(appmaster.Request{Size: c.settings.Sizes[a.Task.Kind], Count: 1, Priority: a.Priority, Hosts: a.Hosts, Racks: a.Racks})
	if err == nil {
		c.requests[a.Task], c.askers[request] = request, a.Task
	}
	return err
}

func (c *containers) cancel(t core.Task) {
	c.am.Cancel(c.requests[t])
	delete(c.askers, c.requests[t])
	delete(c.requests, t)
}

func (c *containers) launch(a *attempt) error {
	c.log.Info("starting", "attempt", a.id, "container", c.granted.ID, "node", c.granted.Node)
	c.homes[a], c.tenants[c.granted.ID] = c.granted.ID, a
	c.command.Env[job.AttemptVariable], c.command.Env[job.SecretVariable] = a.id, c.staging.Secret.Password(a.id)
	return c.am.Start(c.granted.ID, c.command)
}

func (c *containers) stop(a *attempt) { c.am.Stop(c.homes[a]) }

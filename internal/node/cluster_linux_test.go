package node_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// daemonVariable holds the settings with which the test binary runs as a daemon.
const daemonVariable = "BOBBIN_TEST_NODE"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "hog" {
		hog(os.Args[2], os.Args[3])
	}
	if text, ok := os.LookupEnv(daemonVariable); ok {
		runDaemon(text)
		return
	}
	if groups, err := cgroup.Open(); err == nil { // before there is a child, with which it could not move to a leaf
		defer groups.Close()
		defer cgroup.Probe() //nolint:errcheck // it sweeps up after the daemons that were killed
	}
	m.Run()
}

func runDaemon(text string) {
	settings, err := node.LoadSettings(conf.New())
	if err := errors.Join(err, json.Unmarshal([]byte(text), &settings)); err != nil {
		panic(err)
	}
	n, err := node.Start(settings, slog.New(slog.DiscardHandler))
	if err != nil {
		panic(err)
	}
	<-n.Done()
}

var attempt = id.Attempt{App: id.App{Cluster: 1700000000000, Seq: 7}, Seq: 1}

// cluster plays the manager and a master to one node, over real IPC. Its
// heartbeat interval is an hour, so whatever happens is prompted by an event.
type cluster struct {
	t                       testing.TB
	dir                     string
	config                  *conf.Config
	settings                node.Settings
	credential              *syscall.Credential // of a daemon in a process of its own
	server                  *ipc.Server
	nodeKeys, containerKeys token.Keyring
	node                    *node.Node
	client                  *ipc.Client

	mu           sync.Mutex
	changed      chan struct{} // closed and replaced at every change
	interval     time.Duration
	lease        int64
	granted      int64
	registration protocol.Registration
	orders       *protocol.Orders // for the next heartbeat
	keep         bool             // ended containers are not to be forgotten
	live         map[id.Container]protocol.ContainerStatus
	ended        map[id.Container]protocol.ContainerStatus
	usage        protocol.NodeUsage
	mostStatuses int // in one heartbeat
	unregistered bool
}

// newCluster returns a cluster whose node has not started.
func newCluster(t testing.TB) *cluster {
	c := &cluster{
		t: t, dir: nodetest.OpenDir(t), config: conf.New(), changed: make(chan struct{}), interval: time.Hour,
		live: map[id.Container]protocol.ContainerStatus{}, ended: map[id.Container]protocol.ContainerStatus{},
	}
	c.nodeKeys.Add(token.NewKey(1))
	c.containerKeys.Add(token.NewKey(2))
	c.configure("hadoop.tmp.dir", c.dir, "yarn.nodemanager.webapp.address", "127.0.0.1:0", "mapreduce.shuffle.port", "0",
		"yarn.resourcemanager.resource-tracker.address", c.serve("127.0.0.1:0", true))
	t.Cleanup(func() {
		if c.node != nil {
			nodetest.Must(t, c.node.Shutdown())
		}
		c.server.Close()
		nodetest.NoSurvivors(t, c.dir)
	})
	return c
}

// configure sets keys and values in turn, and loads the settings afresh.
func (c *cluster) configure(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		c.config.Set(pair[0], pair[1])
	}
	var err error
	c.settings, err = node.LoadSettings(c.config)
	nodetest.Must(c.t, err)
	c.settings.Users.Switch = false // the machine knows no ada
}

func (c *cluster) codec() wire.Codec { return wire.Codec{Types: c.settings.Types} }

func startCluster(t testing.TB) *cluster {
	c := newCluster(t)
	c.startNode()
	return c
}

// startNode starts the cluster's node. A test that starts a second one in this
// process must not be parallel: another test's fork would hold the first one's
// ports and locks from the fork until the exec.
func (c *cluster) startNode() {
	c.t.Helper()
	var err error
	c.node, err = node.Start(c.settings, slog.New(slog.DiscardHandler))
	nodetest.Must(c.t, err)
	<-c.node.Registered()
	c.client = c.dial(c.nodeToken(attempt))
}

func (c *cluster) nodeID() (n id.Node) {
	c.with(func() { n = c.registration.Node })
	return n
}

func (c *cluster) nodeToken(holder id.Attempt) *yarnpb.Token {
	return c.nodeKeys.SignNode(token.NodeAccess{Attempt: holder, Node: c.nodeID(), User: "ada"})
}

func (c *cluster) dial(t *yarnpb.Token) *ipc.Client {
	client := ipc.NewClient(c.nodeID().Address(), ipc.ClientOptions{User: "ada", Token: t})
	c.t.Cleanup(func() { client.Close() })
	return client
}

func (c *cluster) serve(address string, doorbell bool) string {
	l, err := net.Listen("tcp", address)
	nodetest.Must(c.t, err)
	c.server = ipc.NewServer(ipc.ServerOptions{Log: slog.New(slog.DiscardHandler)})
	rpc.RegisterNodeManager.Handle(c.server, c.register)
	rpc.NodeHeartbeat.Handle(c.server, c.heartbeat)
	rpc.UnRegisterNodeManager.Handle(c.server, func(context.Context, ipc.Caller, *yarnpb.UnRegisterNodeManagerRequest) (*yarnpb.UnRegisterNodeManagerResponse, error) {
		c.change(func() { c.unregistered = true })
		return &yarnpb.UnRegisterNodeManagerResponse{}, nil
	})
	if doorbell {
		rpc.AwaitOrders.Handle(c.server, func(ctx context.Context, _ ipc.Caller, _ *bobbinpb.AwaitOrdersRequest) (*bobbinpb.AwaitResponse, error) {
			return &bobbinpb.AwaitResponse{Ready: new(c.until(ctx, func() bool { return c.orders != nil }))}, nil
		})
	}
	go c.server.Serve(l) //nolint:errcheck // a node that cannot register fails the test
	return l.Addr().String()
}

func (c *cluster) register(_ context.Context, _ ipc.Caller, m *yarnpb.RegisterNodeManagerRequest) (answer *yarnpb.RegisterNodeManagerResponse, _ error) {
	c.change(func() {
		c.lease++
		c.registration = c.codec().DecodeRegistration(m)
		for _, held := range c.registration.Containers {
			c.hear(held.ContainerStatus)
		}
		answer = wire.EncodeWelcome(protocol.Welcome{Lease: c.lease})
	})
	answer.NmTokenMasterKey, answer.ContainerTokenMasterKey = token.EncodeKey(c.nodeKeys.Current()), token.EncodeKey(c.containerKeys.Current())
	return answer, nil
}

func (c *cluster) heartbeat(_ context.Context, _ ipc.Caller, m *yarnpb.NodeHeartbeatRequest) (*yarnpb.NodeHeartbeatResponse, error) {
	h := c.codec().DecodeHeartbeat(m)
	var orders protocol.Orders
	c.change(func() {
		if c.orders != nil {
			orders, c.orders = *c.orders, nil
		}
		orders.ResponseID, orders.Interval, c.usage = protocol.NextResponseID(h.ResponseID), c.interval, h.Usage
		c.mostStatuses = max(c.mostStatuses, len(h.Containers))
		for _, status := range h.Containers {
			if c.hear(status); status.Ended && !c.keep {
				orders.Forget = append(orders.Forget, status.ID)
			}
		}
	})
	return c.codec().EncodeOrders(orders, func(w *field.Writer, g *protocol.Grant) { c.containerKeys.WriteGrant(w, c.codec(), g) }), nil
}

func (c *cluster) hear(status protocol.ContainerStatus) {
	if c.live[status.ID] = status; status.Ended {
		delete(c.live, status.ID)
		c.ended[status.ID] = status
	}
}

func (c *cluster) with(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *cluster) change(do func()) {
	c.with(func() {
		do()
		close(c.changed)
		c.changed = make(chan struct{})
	})
}

func (c *cluster) until(ctx context.Context, happened func() bool) bool {
	for {
		c.mu.Lock()
		ok, changed := happened(), c.changed
		c.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// await waits for a state of the manager. happened runs under its lock.
func (c *cluster) await(what string, happened func() bool) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), nodetest.Patience)
	defer cancel()
	if !c.until(ctx, happened) {
		c.t.Errorf("gave up waiting until %s", what)
	}
}

func (c *cluster) awaitEnd(container id.Container) (status protocol.ContainerStatus) {
	c.t.Helper()
	c.await(container.String()+" ends", func() (ok bool) {
		status, ok = c.ended[container]
		return ok
	})
	return status
}

func (c *cluster) order(amend func(*protocol.Orders)) {
	c.change(func() {
		if c.orders == nil {
			c.orders = &protocol.Orders{}
		}
		amend(c.orders)
	})
}

func (c *cluster) grant() (g protocol.Grant) {
	c.with(func() {
		c.granted++
		g = protocol.Grant{
			ID: id.NewContainer(attempt, 0, c.granted), Node: c.registration.Node, User: "ada", Size: resource.Of(128, 1),
			Created: time.Now(), Expires: time.Now().Add(10 * time.Minute), Lease: c.lease,
		}
	})
	return g
}

func (c *cluster) sign(g protocol.Grant) *yarnpb.Token {
	return c.containerKeys.SignGrant(c.codec(), g)
}

func start(client *ipc.Client, t *yarnpb.Token, launch protocol.Launch) error {
	answer, err := rpc.StartContainers.Call(context.Background(), client, &yarnpb.StartContainersRequest{
		StartContainerRequest: []*yarnpb.StartContainerRequest{{ContainerToken: t, ContainerLaunchContext: wire.EncodeLaunch(launch)}},
	})
	return firstFailure(answer.GetFailedRequests(), err)
}

func stop(client *ipc.Client, container id.Container) error {
	answer, err := rpc.StopContainers.Call(context.Background(), client, &yarnpb.StopContainersRequest{
		ContainerId: []*yarnpb.ContainerId{wire.EncodeContainer(container)},
	})
	return firstFailure(answer.GetFailedRequests(), err)
}

func firstFailure(failed []*yarnpb.ContainerExceptionMap, err error) error {
	if len(failed) > 0 {
		return wire.DecodeFailure(failed[0])
	}
	return err
}

func (c *cluster) launch(launch protocol.Launch) id.Container {
	c.t.Helper()
	g := c.grant()
	nodetest.Must(c.t, start(c.client, c.sign(g), launch))
	return g.ID
}

// run starts a command, and returns once it has printed something.
func (c *cluster) run(command string, env ...protocol.Variable) id.Container {
	c.t.Helper()
	container := c.launch(protocol.Launch{Command: []string{command}, Env: env})
	if answer := c.read(container, 0, false); len(answer.GetChunks()[0].GetData()) == 0 {
		c.t.Fatalf("%q printed nothing", command)
	}
	return container
}

func (c *cluster) read(container id.Container, offset int64, attached bool) *bobbinpb.ReadLogsResponse {
	c.t.Helper()
	answer, err := rpc.ReadLogs.Call(context.Background(), c.client, &bobbinpb.ReadLogsRequest{
		ContainerId: wire.EncodeContainer(container), Cursors: []*bobbinpb.LogCursor{{Name: new("stdout"), Offset: &offset}},
		WaitMs: new(int32(nodetest.Patience.Milliseconds())), Attached: &attached,
	})
	nodetest.Must(c.t, err)
	return answer
}

func (c *cluster) appDir() string {
	return filepath.Join(c.dir, "nm-local-dir/usercache/ada/appcache", attempt.App.String())
}

func (c *cluster) logFile(container id.Container, name string) string {
	return filepath.Join(c.dir, "userlogs", attempt.App.String(), container.String(), name)
}

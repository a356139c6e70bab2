package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Machine describes a hollow node.
type Machine struct {
	// Host is a loopback address, since the node checks no token. On Linux every
	// 127.x.y.z is one, so each node can be a host of its own.
	Host     netip.Addr
	Capacity resource.Vector
	Label    string // from [Driver.AddLabel]; empty for the default partition
	// Deaf has the node open no port, which saves a file descriptor. It cannot
	// start a master then, so it is only for streams.
	Deaf bool
	// Parks has it keep a call waiting for orders, as Bobbin's nodes do at Bobbin's
	// manager. That is for the cost alone: the answer hurries nothing.
	Parks bool
}

// Node is a NodeManager that runs nothing. When it is asked to start a master,
// it hands the master's token to the [App].
type Node struct {
	driver     *Driver
	id         id.Node
	server     *ipc.Server // nil if it is deaf
	served     chan error
	tracker    *ipc.Client
	responseID int32
	unparked   atomic.Bool // it should have a call waiting, and has none
	// The keys that it says it has, as a manager would otherwise send them again and again.
	nodeKey, containerKey *yarnpb.MasterKey

	mu sync.Mutex
	// containers holds what the next heartbeat reports: those that have ended
	// since the last, and all that run, since Hadoop takes a missing one for lost.
	containers map[id.Container]protocol.ContainerStatus
}

// AddNode starts a node, and registers it.
func (d *Driver) AddNode(ctx context.Context, m Machine) (*Node, error) {
	if !m.Host.IsLoopback() {
		return nil, fmt.Errorf("a hollow node cannot listen on %v: give it a loopback address", m.Host)
	}
	n := &Node{
		driver:  d,
		id:      id.Node{Host: m.Host.String(), Port: deafPort},
		tracker: ipc.NewClient(d.addresses.Tracker, ipc.ClientOptions{User: operator}),

		containers: map[id.Container]protocol.ContainerStatus{},
	}
	if n.unparked.Store(m.Parks); !m.Deaf {
		if err := n.listen(m.Host); err != nil {
			return nil, errors.Join(err, n.close())
		}
	}
	if err := n.register(ctx, m); err != nil {
		return nil, errors.Join(fmt.Errorf("register node %v: %w", n.id, err), n.close())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.nodes, d.nodeByID[n.id] = append(d.nodes, n), n
	return n, nil
}

// deafPort completes the name of a node that nobody calls.
const deafPort = 8041

func (n *Node) listen(host netip.Addr) error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(host, 0)))
	if err != nil {
		return err
	}
	n.id.Port = int32(listener.Addr().(*net.TCPAddr).Port)
	n.server, n.served = ipc.NewServer(ipc.ServerOptions{}), make(chan error, 1)
	rpc.StartContainers.Handle(n.server, n.start)
	rpc.StopContainers.Handle(n.server, n.stop)
	go func() { n.served <- n.server.Serve(listener) }()
	return nil
}

func (n *Node) register(ctx context.Context, m Machine) error {
	if m.Label != "" { // first, so that the node is never in the default partition
		host := wire.EncodeNode(id.Node{Host: n.id.Host})
		request := &yarnpb.ReplaceLabelsOnNodeRequest{NodeToLabels: []*yarnpb.NodeIdToLabels{{NodeId: host, NodeLabels: []string{m.Label}}}}
		if _, err := callOnce(ctx, n.driver.addresses.Admin, operator, rpc.ReplaceLabelsOnNodes, request); err != nil {
			return err
		}
	}
	registration := protocol.Registration{Node: n.id, HTTPPort: n.id.Port, Capacity: m.Capacity, Version: wire.Version}
	answer, err := rpc.RegisterNodeManager.Call(ctx, n.tracker, n.driver.codec.EncodeRegistration(registration))
	if err != nil {
		return err
	}
	if welcome := wire.DecodeWelcome(answer); welcome.Action != protocol.Proceed {
		return errors.New(welcome.Message)
	}
	n.nodeKey, n.containerKey = answer.GetNmTokenMasterKey(), answer.GetContainerTokenMasterKey()
	return nil
}

// Beat sends one heartbeat, and reports whether a container has ended or must.
// After an error the node is of no further use.
func (n *Node) Beat(ctx context.Context) (news bool, err error) {
	n.mu.Lock()
	beat := protocol.Heartbeat{Node: n.id, ResponseID: n.responseID, Containers: make([]protocol.ContainerStatus, 0, len(n.containers))}
	beat.Containers = slices.AppendSeq(beat.Containers, maps.Values(n.containers))
	maps.DeleteFunc(n.containers, func(_ id.Container, s protocol.ContainerStatus) bool { return s.Ended })
	if news = len(n.containers) < len(beat.Containers); n.driver.Terse.Load() {
		clear(n.containers)
	}
	n.mu.Unlock()

	request := n.driver.codec.EncodeHeartbeat(beat)
	request.LastKnownNmTokenMasterKey, request.LastKnownContainerTokenMasterKey = n.nodeKey, n.containerKey
	answer, err := rpc.NodeHeartbeat.Call(ctx, n.tracker, request)
	if err != nil {
		return false, fmt.Errorf("node %v: %w", n.id, err)
	}
	orders := n.driver.codec.DecodeOrders(answer)
	if orders.Action != protocol.Proceed {
		return false, fmt.Errorf("the manager has dropped node %v: %s", n.id, orders.Message)
	}
	n.responseID = orders.ResponseID
	if n.unparked.Swap(false) {
		go n.park(ctx)
	}
	for _, container := range orders.Kill {
		n.ended(container, exit.KilledByManager)
	}
	return news || len(orders.Kill) > 0, nil
}

func (n *Node) park(ctx context.Context) {
	// Whatever is wrong, the next heartbeat finds out.
	_, _ = rpc.AwaitOrders.Call(ctx, n.tracker, &bobbinpb.AwaitOrdersRequest{NodeId: wire.EncodeNode(n.id), WaitMs: new(int32(30_000))})
	n.unparked.Store(true)
}

func (n *Node) start(_ context.Context, _ ipc.Caller, req *yarnpb.StartContainersRequest) (*yarnpb.StartContainersResponse, error) {
	var answer yarnpb.StartContainersResponse
	for _, start := range req.GetStartContainerRequest() {
		var grant yarnpb.ContainerTokenIdentifier
		if err := proto.Unmarshal(start.GetContainerToken().GetIdentifier(), &grant); err != nil {
			return nil, err
		}
		credentials, err := token.ParseCredentials(start.GetContainerLaunchContext().GetTokens())
		if err != nil {
			return nil, err
		}
		container := wire.DecodeContainer(grant.GetContainerId())
		app, pass := n.driver.app(container.App()), credentials.Find(token.KindMaster)
		if app == nil || pass == nil {
			return nil, protocol.Refuse(protocol.ErrInvalid, "%v is not a hollow master, and a hollow node runs nothing else", container)
		}
		n.tell(protocol.ContainerStatus{ID: container, Exit: exit.Invalid})
		app.launch.Store(&launch{node: n, container: container, token: pass})
		answer.SucceededRequests = append(answer.SucceededRequests, grant.GetContainerId())
	}
	return &answer, nil
}

func (n *Node) stop(_ context.Context, _ ipc.Caller, req *yarnpb.StopContainersRequest) (*yarnpb.StopContainersResponse, error) {
	for _, container := range req.GetContainerId() {
		n.ended(wire.DecodeContainer(container), exit.KilledByMaster)
	}
	return &yarnpb.StopContainersResponse{SucceededRequests: req.GetContainerId()}, nil
}

func (n *Node) ended(container id.Container, status exit.Status) {
	n.tell(protocol.ContainerStatus{ID: container, Ended: true, Exit: status})
}

func (n *Node) tell(status protocol.ContainerStatus) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.containers[status.ID] = status
}

func (n *Node) close() error {
	if n.server == nil {
		return n.tracker.Close()
	}
	return errors.Join(n.tracker.Close(), n.server.Close(), <-n.served)
}

package node

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// keysPatience is how long a master that calls a node that has just started
// waits for it to get the manager's keys.
const keysPatience = 10 * time.Second

func (n *Node) serveContainers() {
	handle(n, rpc.StartContainers, n.startContainers)
	handle(n, rpc.StopContainers, n.stopContainers)
	handle(n, rpc.GetContainerStatuses, n.getContainerStatuses)
	handle(n, rpc.UpdateContainer, n.updateContainer)
	handle(n, rpc.NodeSignalToContainer, n.signalToContainer)
}

func (n *Node) password(identifier []byte) ([]byte, error) {
	select {
	case <-n.registered:
		return n.nodeKeys.NodePassword(identifier)
	case <-time.After(keysPatience):
	case <-n.ctx.Done():
	}
	return nil, n.notReady()
}

func (n *Node) notReady() error {
	return protocol.Refuse(protocol.ErrNotReady, "node %v is registering with the ResourceManager: try again shortly", n.id)
}

// master is a caller that has shown a token for this node.
type master struct{ app id.App }

func (m master) owns(container id.Container) error {
	if container.App() != m.app {
		return protocol.Refuse(protocol.ErrDenied, "the node token is for %v, and %v is not one of its containers", m.app, container)
	}
	return nil
}

// handle serves a method to masters only.
func handle[Req, Resp any](n *Node, method ipc.Method[Req, Resp], serve func(master, *Req) (*Resp, error)) {
	method.Handle(n.server, func(_ context.Context, caller ipc.Caller, request *Req) (*Resp, error) {
		if caller.Token == nil {
			return nil, protocol.Refuse(protocol.ErrDenied, "%s needs a node token, which comes with a grant from the ResourceManager", method.Name)
		}
		access, err := token.ParseNode(caller.Token)
		if err != nil {
			return nil, err
		}
		if access.Node != n.id {
			return nil, protocol.Refuse(protocol.ErrBadToken, "the node token is for %v, and this is %v", access.Node, n.id)
		}
		return serve(master{app: access.Attempt.App}, request)
	})
}

// item is one container of a batch call, with what has gone wrong for it so far.
type item struct {
	grant protocol.Grant // only its ID, unless the call brings a token
	err   error
}

func (m master) named(containers []*yarnpb.ContainerId) []item {
	return wire.Each(containers, func(c *yarnpb.ContainerId) item {
		container := wire.DecodeContainer(c)
		return item{grant: protocol.Grant{ID: container}, err: m.owns(container)}
	})
}

func (n *Node) verify(m master, t *yarnpb.Token) item {
	grant, err := n.containerKeys.VerifyGrant(n.codec, t)
	if err == nil {
		err = m.owns(grant.ID)
	}
	return item{grant: grant, err: err}
}

type verdicts struct {
	succeeded []*yarnpb.ContainerId
	failed    []*yarnpb.ContainerExceptionMap
}

// batch gives the core each item that is in order so far. Grants mean nothing to
// a node that is registering; it then refuses the call as a whole, because that
// is the refusal that Java clients retry.
func (n *Node) batch(items []item, grants bool, input func(now time.Time, i int) error) (v verdicts, err error) {
	err = n.ask(func(now time.Time) error {
		if grants && !n.core.Registered() {
			return n.notReady()
		}
		for i := range items {
			if items[i].err == nil {
				items[i].err = input(now, i)
			}
		}
		return nil
	})
	for _, it := range items {
		if it.err == nil {
			v.succeeded = append(v.succeeded, wire.EncodeContainer(it.grant.ID))
		} else {
			v.failed = append(v.failed, wire.EncodeFailure(it.grant.ID, it.err))
		}
	}
	return v, err
}

func (n *Node) startContainers(m master, request *yarnpb.StartContainersRequest) (*yarnpb.StartContainersResponse, error) {
	starts := request.GetStartContainerRequest()
	items := wire.Each(starts, func(s *yarnpb.StartContainerRequest) item { return n.verify(m, s.GetContainerToken()) })
	v, err := n.batch(items, true, func(now time.Time, i int) error {
		return n.core.Start(now, items[i].grant, wire.DecodeLaunch(starts[i].GetContainerLaunchContext()))
	})
	for _, it := range items {
		n.awaitRecord(it.grant.ID) // also for a repeat, whose refusal says that the container is here
	}
	return &yarnpb.StartContainersResponse{
		ServicesMetaData: wire.Each(n.services, wire.EncodeServiceData), SucceededRequests: v.succeeded, FailedRequests: v.failed,
	}, err
}

func (n *Node) updateContainer(m master, request *yarnpb.ContainerUpdateRequest) (*yarnpb.ContainerUpdateResponse, error) {
	items := wire.Each(request.GetUpdateContainerToken(), func(t *yarnpb.Token) item { return n.verify(m, t) })
	v, err := n.batch(items, true, func(now time.Time, i int) error { return n.core.Resize(now, items[i].grant) })
	return &yarnpb.ContainerUpdateResponse{SucceededRequests: v.succeeded, FailedRequests: v.failed}, err
}

func (n *Node) stopContainers(m master, request *yarnpb.StopContainersRequest) (*yarnpb.StopContainersResponse, error) {
	items := m.named(request.GetContainerId())
	v, err := n.batch(items, false, func(now time.Time, i int) error { return n.core.Stop(now, items[i].grant.ID) })
	return &yarnpb.StopContainersResponse{SucceededRequests: v.succeeded, FailedRequests: v.failed}, err
}

func (n *Node) getContainerStatuses(m master, request *yarnpb.GetContainerStatusesRequest) (*yarnpb.GetContainerStatusesResponse, error) {
	items := m.named(request.GetContainerId())
	var statuses []protocol.ContainerStatus
	v, err := n.batch(items, false, func(_ time.Time, i int) error {
		status, err := n.core.Status(items[i].grant.ID)
		if err == nil {
			statuses = append(statuses, status)
		}
		return err
	})
	return &yarnpb.GetContainerStatusesResponse{Status: wire.Each(statuses, n.codec.EncodeStatus), FailedRequests: v.failed}, err
}

func (n *Node) signalToContainer(m master, request *yarnpb.SignalContainerRequest) (*yarnpb.SignalContainerResponse, error) {
	signal := wire.DecodeSignal(request)
	if err := m.owns(signal.ID); err != nil {
		return nil, err
	}
	return &yarnpb.SignalContainerResponse{}, n.ask(func(time.Time) error { return n.core.Signal(signal) })
}

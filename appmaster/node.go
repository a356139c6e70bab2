package appmaster

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// maxBatch bounds the containers in one call to a node.
const maxBatch = 64

// node is the way to one NodeManager. Its orders are carried out in turn by one
// worker, so a stop never overtakes its start, and a dead node delays no other.
// Master.mu guards it.
type node struct {
	token  *yarnpb.Token
	orders []order
	more   signal // nil while it has no worker
}

// order is something for a node to do to a container.
type order struct {
	kind      orderKind
	container id.Container
	token     *yarnpb.Token                  // for start and resize
	launch    *yarnpb.ContainerLaunchContext // for start
	doubtful  bool                           // an earlier try of a start may have reached the node
}

type orderKind uint8

const (
	start orderKind = iota
	stop
	resize
	audit
)

func (m *Master) keepNodeTokens(messages [][]byte) {
	for _, message := range messages {
		at, token := wire.DecodeNodeToken(message)
		m.node(at).token = token
	}
}

func (m *Master) node(at id.Node) *node {
	if m.nodes[at] == nil {
		m.nodes[at] = &node{}
	}
	return m.nodes[at]
}

// order queues work for a node. The lock is held.
func (m *Master) order(at id.Node, o order) {
	n := m.node(at)
	n.orders = append(n.orders, o)
	if n.more == nil {
		n.more = make(signal, 1)
		m.spawn(func() { m.serve(at, n) })
	}
	n.more.raise()
}

// serve carries out a node's orders. One that gets no answer is repeated for as
// long as its container is held: to give up on a start that may have arrived
// would run the work twice, and the manager ends the container anyway if the
// node is lost or the grant goes unused.
func (m *Master) serve(at id.Node, n *node) {
	var conn *ipc.Client
	var dialed *yarnpb.Token
	hangUp := func() {
		if conn != nil {
			conn.Close()
		}
	}
	defer hangUp()
	policy := conf.Retry{Interval: m.cluster.NodeRetry.Interval, MaxWait: remote.Forever}
	for backoff := (remote.Backoff{Policy: policy}); m.ctx.Err() == nil; {
		batch, token := m.nextBatch(n)
		if len(batch) == 0 {
			select {
			case <-n.more:
			case <-m.ctx.Done():
			}
			continue
		}
		if conn == nil || !proto.Equal(token, dialed) {
			hangUp()
			conn, dialed = m.cluster.Dial(at.Address(), token), token
		}
		send := [...]func(*ipc.Client, []order) []order{start: m.sendStarts, stop: m.sendStops, resize: m.sendResizes, audit: m.sendAudits}[batch[0].kind]
		if again := send(conn, batch); len(again) > 0 {
			m.tell(func() { n.orders = slices.Concat(again, n.orders) })
			backoff.Wait(m.ctx)
		} else {
			backoff = remote.Backoff{Policy: policy}
		}
	}
}

// nextBatch takes the leading orders that are of one kind and still matter.
func (m *Master) nextBatch(n *node) (batch []order, _ *yarnpb.Token) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(n.orders) > 0 && len(batch) < maxBatch {
		o := n.orders[0]
		if len(batch) > 0 && o.kind != batch[0].kind {
			break
		}
		if _, held := m.core.Holds(o.container); held {
			batch = append(batch, o)
		}
		n.orders[0], n.orders = order{}, n.orders[1:]
	}
	return batch, n.token
}

// sendStarts returns the orders that must be tried again. That is safe because
// a node honours a container's token once. But the refusal of a repeat may only
// mean that the first try worked, so the node is asked about the container.
func (m *Master) sendStarts(conn *ipc.Client, batch []order) (again []order) {
	resp, err := remote.Try(m.ctx, conn, rpc.StartContainers, &yarnpb.StartContainersRequest{
		StartContainerRequest: wire.Each(batch, func(o order) *yarnpb.StartContainerRequest {
			return &yarnpb.StartContainerRequest{ContainerLaunchContext: o.launch, ContainerToken: o.token}
		}),
	})
	refusals := refusalsIn(resp.GetFailedRequests())
	for _, o := range batch {
		failure := cmp.Or(err, refusals[o.container])
		if failure != nil && o.doubtful && remote.Answered(failure) {
			failure = m.confirm(conn, o.container, failure)
		}
		if !remote.Answered(failure) {
			o.doubtful = o.doubtful || !errors.Is(failure, protocol.ErrNotReady)
			again = append(again, o)
			continue
		}
		m.tell(func() {
			if failure != nil {
				m.publish(m.core.StartFailed(o.container, failure))
			} else if p, held := m.core.Holds(o.container); held {
				m.emit(Started{Container: containerOf(p.Grant)})
			}
		})
	}
	return again
}

// confirm returns nil if the node has the container, the refusal of its start if
// it has not, and an unanswered call's error if there is no telling.
func (m *Master) confirm(conn *ipc.Client, container id.Container, refusal error) error {
	resp, err := remote.Try(m.ctx, conn, rpc.GetContainerStatuses, &yarnpb.GetContainerStatusesRequest{
		ContainerId: []*yarnpb.ContainerId{wire.EncodeContainer(container)},
	})
	switch err = cmp.Or(err, refusalsIn(resp.GetFailedRequests())[container]); {
	case len(resp.GetStatus()) > 0:
		return nil
	case remote.Answered(err):
		return refusal
	default:
		return err
	}
}

// sendStops returns the orders that must be tried again. If a node refuses to
// stop a container, the manager is asked to.
func (m *Master) sendStops(conn *ipc.Client, batch []order) (again []order) {
	resp, err := remote.Try(m.ctx, conn, rpc.StopContainers, &yarnpb.StopContainersRequest{ContainerId: containersOf(batch)})
	refusals := refusalsIn(resp.GetFailedRequests())
	for _, o := range batch {
		if failure := cmp.Or(err, refusals[o.container]); !remote.Answered(failure) {
			again = append(again, o)
		} else if failure != nil {
			m.tell(func() { m.publish(m.core.Abandon(o.container)) })
		}
	}
	return again
}

// sendResizes tells a node of new sizes, which Hadoop's manager leaves to the
// master. A refusal means that the container has ended or has the size already.
func (m *Master) sendResizes(conn *ipc.Client, batch []order) (again []order) {
	_, err := remote.Try(m.ctx, conn, rpc.UpdateContainer, &yarnpb.ContainerUpdateRequest{
		UpdateContainerToken: wire.Each(batch, func(o order) *yarnpb.Token { return o.token }),
	})
	if remote.Answered(err) {
		return nil
	}
	return batch
}

// sendAudits asks a node whether it still knows containers that it accepted.
func (m *Master) sendAudits(conn *ipc.Client, batch []order) (again []order) {
	resp, err := remote.Try(m.ctx, conn, rpc.GetContainerStatuses, &yarnpb.GetContainerStatusesRequest{ContainerId: containersOf(batch)})
	if !remote.Answered(err) {
		return batch
	}
	m.tell(func() { m.publish(m.core.Audited(wire.Each(resp.GetStatus(), m.codec.DecodeStatus)...)) })
	refusals := refusalsIn(resp.GetFailedRequests())
	for _, o := range batch {
		// Hadoop's node has no exception of its own for an unknown container.
		if refusal := refusals[o.container]; errors.Is(refusal, protocol.ErrUnknownContainer) || errors.Is(refusal, protocol.ErrInvalid) {
			m.tell(func() { m.publish(m.core.Missing(o.container)) })
		} else if !remote.Answered(refusal) {
			again = append(again, o)
		}
	}
	return again
}

func containersOf(batch []order) []*yarnpb.ContainerId {
	return wire.Each(batch, func(o order) *yarnpb.ContainerId { return wire.EncodeContainer(o.container) })
}

func refusalsIn(failures []*yarnpb.ContainerExceptionMap) map[id.Container]error {
	refusals := map[id.Container]error{}
	for _, f := range failures {
		refusals[wire.DecodeContainer(f.GetContainerId())] = wire.DecodeFailure(f)
	}
	return refusals
}

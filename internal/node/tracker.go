package node

import (
	"context"
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const ordersWait = 30 * time.Second

// doorbell is what the parked call needs to know of the tracker's calls.
type doorbell struct{ welcomed, answered signal }

// track sends the core's calls to the manager, one at a time, until the node ends.
func (n *Node) track(bell *doorbell) {
	fence, err := openFence(n.settings.RecoveryDir)
	if err != nil {
		go n.close(err)
		return
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for away := false; n.ctx.Err() == nil; {
		n.mu.Lock()
		call, due := n.core.Next(time.Now())
		wake, talking := n.core.Wake()
		done, dismissal := n.core.Done()
		n.mu.Unlock()
		switch {
		case done:
			go n.close(dismissal)
			return
		case due:
			err := n.send(call, bell, fence)
			if err != nil && !away && n.ctx.Err() == nil {
				n.log.Warn("the ResourceManager does not answer; containers run on, and the node keeps trying", "error", err)
			}
			if away = err != nil; away {
				n.tell(func(now time.Time) { n.core.Failed(now, call.Serial) })
			}
			continue
		case talking:
			timer.Reset(time.Until(wake))
		}
		select {
		case <-n.poked:
		case <-timer.C:
		case <-n.ctx.Done():
		}
	}
}

func (n *Node) send(call core.Call, bell *doorbell, fence *fence) error {
	ctx, cancel := context.WithTimeout(n.ctx, callTimeout)
	defer cancel()
	switch {
	case call.Register != nil:
		return n.register(ctx, call, bell, fence)
	case call.Heartbeat != nil:
		return n.heartbeat(ctx, call, bell, fence)
	}
	_, err := rpc.UnRegisterNodeManager.Call(ctx, n.manager, &yarnpb.UnRegisterNodeManagerRequest{NodeId: wire.EncodeNode(n.id)})
	if err == nil {
		n.tell(func(time.Time) { n.core.Unregistered(call.Serial) })
	}
	return err
}

func (n *Node) register(ctx context.Context, call core.Call, bell *doorbell, fence *fence) error {
	fence.welcomed = n.manager.Failovers()
	if err := n.fetchKeys(ctx); err != nil {
		return err
	}
	answer, err := rpc.RegisterNodeManager.Call(ctx, n.manager, n.codec.EncodeRegistration(*call.Register))
	if err != nil {
		return err
	}
	welcome := wire.DecodeWelcome(answer)
	if err := fence.admit(welcome); err != nil {
		return err
	}
	if err := fence.raise(welcome.Lease); err != nil {
		n.log.Warn("the node's lease could not be saved, so a restart would forget it", "error", err)
	}
	n.nodeKeys.Add(token.DecodeKey(answer.GetNmTokenMasterKey()))
	n.containerKeys.Add(token.DecodeKey(answer.GetContainerTokenMasterKey()))
	n.tell(func(now time.Time) { n.core.Welcomed(now, call.Serial, welcome) })
	if welcome.Action == protocol.Shutdown {
		return nil
	}
	n.log.Info("registered with the ResourceManager", "containers", len(call.Register.Containers))
	bell.welcomed.raise()
	select {
	case <-n.registered:
	default:
		close(n.registered)
	}
	return nil
}

// fetchKeys learns the keys before the current ones, which tokens in use may still be signed with.
func (n *Node) fetchKeys(ctx context.Context) error {
	answer, err := rpc.GetKeys.Call(ctx, n.manager, &bobbinpb.GetKeysRequest{})
	for _, key := range answer.GetNode() {
		n.nodeKeys.Add(token.DecodeKey(key))
	}
	for _, key := range answer.GetContainer() {
		n.containerKeys.Add(token.DecodeKey(key))
	}
	if errors.Is(err, ipc.ErrNotServed) {
		return nil
	}
	return err
}

func (n *Node) heartbeat(ctx context.Context, call core.Call, bell *doorbell, fence *fence) error {
	request := n.codec.EncodeHeartbeat(*call.Heartbeat)
	request.LastKnownNmTokenMasterKey = &yarnpb.MasterKey{KeyId: new(n.nodeKeys.Current().ID)}
	request.LastKnownContainerTokenMasterKey = &yarnpb.MasterKey{KeyId: new(n.containerKeys.Current().ID)}
	answer, err := rpc.NodeHeartbeat.Call(ctx, n.manager, request)
	if err != nil {
		return err
	}
	n.nodeKeys.Add(token.DecodeKey(answer.GetNmTokenMasterKey()))
	n.containerKeys.Add(token.DecodeKey(answer.GetContainerTokenMasterKey()))
	orders := fence.screen(n.manager, n.codec.DecodeOrders(answer))
	n.tell(func(now time.Time) { n.core.Ordered(now, call.Serial, orders) })
	if orders.Action == protocol.Proceed {
		bell.answered.raise()
	}
	return nil
}

// listenForOrders keeps a call parked at the manager, which answers it when the
// next heartbeat would bring orders. A broken call rings too: the manager may
// have restarted.
func (n *Node) listenForOrders(bell *doorbell) {
	request := &bobbinpb.AwaitOrdersRequest{NodeId: wire.EncodeNode(n.id), WaitMs: new(int32(ordersWait.Milliseconds()))}
	for failed, ok := false, n.wait(bell.welcomed); ok; {
		ctx, cancel := context.WithTimeout(n.ctx, ordersWait+callTimeout)
		answer, err := rpc.AwaitOrders.Call(ctx, n.manager, request)
		cancel()
		switch {
		case errors.Is(err, ipc.ErrNotServed): // Hadoop's own manager: heartbeats alone, until there is another
			ok = n.wait(bell.welcomed)
		case err != nil || answer.GetReady():
			select {
			case <-bell.answered:
			default:
			}
			if err == nil || !failed { // a call that keeps failing must not hurry heartbeats along
				n.tell(func(time.Time) { n.core.Ring() })
			}
			ok = n.wait(bell.answered)
		}
		failed = err != nil
	}
}

// wait returns false if the node closes first.
func (n *Node) wait(s signal) bool {
	select {
	case <-s:
		return true
	case <-n.ctx.Done():
		return false
	}
}

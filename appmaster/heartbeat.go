package appmaster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/master"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

const (
	// heartbeatInterval only proves life and carries progress. News does not
	// wait for it, except from Hadoop's manager, which is polled.
	heartbeatInterval = time.Second
	parkMillis        = 30_000
)

// conversation carries the core's calls to the manager, one at a time.
type conversation struct {
	*Master
	manager  *ipc.Client
	interval time.Duration
	parked   chan error // gets the end of the awaitNews call; nil if there is none
}

// converse runs until the master has finished or cannot go on, and says which.
func (m *Master) converse(token *yarnpb.Token) error {
	c := conversation{Master: m, manager: m.cluster.DialManagers(m.cluster.Managers.Schedulers(), token), interval: heartbeatInterval}
	defer func() { c.manager.Close() }()
	m.connection.Store(c.manager)
	for {
		m.mu.Lock()
		call, more := m.core.Call()
		_, err := m.core.Done()
		m.mu.Unlock()
		switch {
		case err != nil:
			return fmt.Errorf("the ResourceManager has dismissed this master: %w", err)
		case !more:
			return ErrClosed
		}
		if err := c.insist(call); err != nil {
			return err
		}
		c.rest()
	}
}

// insist repeats a call until the core has its answer.
func (c *conversation) insist(call master.Call) error {
	for backoff := (remote.Backoff{Policy: c.cluster.Retry}); ; {
		var err error
		switch {
		case call.Register != nil:
			err = c.register(call)
		case call.Allocate != nil:
			err = c.allocate(call)
		default:
			err = c.finish(call)
		}
		switch {
		case err == nil:
			return nil
		case remote.Answered(err):
			c.tell(func() { c.publish(c.core.Refused(call.Seq, err)) })
			return nil
		case !backoff.Wait(c.ctx):
			return fmt.Errorf("the ResourceManager does not answer: %w", err)
		}
	}
}

func (c *conversation) register(call master.Call) error {
	resp, err := remote.Try(c.ctx, c.manager, rpc.RegisterApplicationMaster, wire.EncodeEndpoint(*call.Register))
	if err != nil {
		return err
	}
	types, err := wire.DecodeTypes(resp.GetResourceTypes())
	if err != nil {
		return protocol.Refuse(protocol.ErrInvalid, "%v", err)
	}
	c.tell(func() {
		if _, again := c.core.Enrolment(); !again {
			// Sizes that the core holds are in these types, so they must not change.
			c.codec.Types = types
			close(c.ready)
		}
		c.keepNodeTokens(resp.GetNmTokensFromPreviousAttempts())
		c.publish(c.core.Registered(call.Seq, c.codec.DecodeEnrolment(resp)))
	})
	return nil
}

func (c *conversation) allocate(call master.Call) error {
	var resp *yarnpb.AllocateResponse
	var err error
	if req := c.codec.EncodeAllocate(*call.Allocate); len(req.GetGangAsks()) == 0 {
		resp, err = remote.Try(c.ctx, c.manager, rpc.Allocate, req.GetAllocate())
	} else if resp, err = remote.Try(c.ctx, c.manager, rpc.AllocateGangs, req); errors.Is(err, ipc.ErrNotServed) {
		err = protocol.Refuse(protocol.ErrBadRequest, "this ResourceManager does not schedule gangs: only Bobbin's does")
	}
	if err != nil {
		return err
	}
	if rolled := resp.GetAmRmToken(); rolled != nil {
		c.manager.Close()
		c.manager = c.cluster.DialManagers(c.cluster.Managers.Schedulers(), rolled)
		c.connection.Store(c.manager)
	}
	allocation := c.codec.DecodeAllocation(resp)
	c.tell(func() {
		c.headroom = allocation.Headroom
		c.keepNodeTokens(resp.GetNmTokens())
		c.publish(c.core.Allocated(call.Seq, allocation))
		for _, node := range allocation.ChangedNodes {
			if node.State.Gone() {
				c.emit(NodeLost{Node: node.ID.String()})
			}
		}
		for i, granted := range allocation.Granted {
			if _, held := c.core.Holds(granted.ID); held {
				c.grants[granted.ID] = wire.ContainerToken(resp.GetAllocatedContainers()[i])
			}
		}
		for i, resized := range allocation.Resized {
			token := wire.ContainerToken(resp.GetUpdatedContainers()[i].GetContainer())
			if _, unstarted := c.grants[resized.ID]; unstarted {
				c.grants[resized.ID] = token
			} else {
				c.order(resized.Node, order{kind: resize, container: resized.ID, token: token})
			}
		}
	})
	return nil
}

func (c *conversation) finish(call master.Call) error {
	resp, err := remote.Try(c.ctx, c.manager, rpc.FinishApplicationMaster, wire.EncodeFarewell(*call.Finish))
	if err != nil {
		return err
	}
	if !resp.GetIsUnregistered() {
		return errors.New("the outcome is not stored yet")
	}
	c.tell(func() { c.core.Finished(call.Seq) })
	return nil
}

// rest returns when there is something to say or to hear, or a heartbeat is due.
func (c *conversation) rest() {
	heartbeat := time.After(c.interval)
	for !c.busy() {
		if c.parked == nil && c.interval == heartbeatInterval {
			c.park()
		}
		select {
		case <-c.due:
			continue // it may be stale
		case err := <-c.parked:
			c.parked = nil
			if errors.Is(err, ipc.ErrNotServed) {
				c.interval = remote.PollInterval
			} else if err != nil && !errors.Is(err, protocol.ErrNotRegistered) {
				// The next allocate finds out what is wrong. If nothing is,
				// this keeps us from spinning.
				remote.Sleep(c.ctx, 10*time.Millisecond)
			}
		case <-heartbeat:
		case <-c.ctx.Done():
		}
		return
	}
}

func (c *conversation) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	done, _ := c.core.Done()
	return done || c.core.Due()
}

func (c *conversation) park() {
	parked, manager := make(chan error, 1), c.manager
	c.parked = parked
	c.workers.Go(func() { parked <- awaitNews(c.ctx, manager) })
}

func awaitNews(ctx context.Context, manager *ipc.Client) error {
	_, err := remote.Try(ctx, manager, rpc.AwaitNews, &bobbinpb.AwaitRequest{WaitMs: new(int32(parkMillis))})
	return err
}

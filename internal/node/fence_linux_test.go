package node_test

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestARestartedNodeStillRefusesADeposedManager(t *testing.T) {
	const earlier, later = 1 << 60, 1<<60 + 1<<30
	c := newCluster(t)
	c.with(func() { c.lease = later })
	c.startNode()
	nodetest.Must(t, c.node.Close())

	c.with(func() { c.lease = earlier })
	var err error
	c.node, err = node.Start(c.settings, slog.New(slog.DiscardHandler))
	nodetest.Must(t, err)
	c.await("it has turned down a welcome, and asked again", func() bool { return c.lease >= earlier+2 })
	stale := c.grant()
	if err := start(c.dial(c.nodeToken(attempt)), c.sign(stale), command("true")); !errors.Is(err, protocol.ErrNotReady) {
		t.Errorf("a grant of the deposed manager: %v", err)
	}

	c.with(func() { c.lease = later })
	<-c.node.Registered()
	if err := start(c.dial(c.nodeToken(attempt)), c.sign(stale), command("true")); !errors.Is(err, protocol.ErrStaleGrant) {
		t.Errorf("the same, once the node has joined the later one: %v", err)
	}
}

func TestOrdersCountOnlyFromTheManagerThatWasJoined(t *testing.T) {
	c := newCluster(t)
	first := c.server
	c.settings.Managers = append(c.settings.Managers, c.serve("127.0.0.1:0", true))
	c.startNode()
	container, joined := c.run("echo up; sleep 600"), c.grant().Lease

	first.Close()
	c.order(func(o *protocol.Orders) { o.Kill = []id.Container{container} })
	c.await("the node registers with the other", func() bool { return c.lease > joined })
	c.with(func() {
		if held := c.registration.Containers; len(held) != 1 || held[0].Ended {
			t.Errorf("it holds %+v", held)
		}
	})
}

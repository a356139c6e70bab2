package manager

import (
	"context"
	"fmt"
	"net"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// serveNodes adds the calls of NodeManagers.
func (m *Manager) serveNodes(s *ipc.Server) {
	rpc.RegisterNodeManager.Handle(s, m.registerNodeManager)
	rpc.NodeHeartbeat.Handle(s, m.nodeHeartbeat)
	rpc.UnRegisterNodeManager.Handle(s, m.unRegisterNodeManager)
	rpc.AwaitOrders.Handle(s, m.awaitOrders)
}

// registerNodeManager does not wait for the node's record to be stored: a full
// disk must not keep nodes out, and losing the record costs only a shorter wait
// for that node after a restart.
func (m *Manager) registerNodeManager(ctx context.Context, caller ipc.Caller, req *yarnpb.RegisterNodeManagerRequest) (*yarnpb.RegisterNodeManagerResponse, error) {
	registration := m.codec.DecodeRegistration(req)
	if err := checkNodeName(registration.Node.Host, caller.Remote.(*net.TCPAddr).IP, net.InterfaceAddrs); err != nil {
		m.log.Warn("node refused", "error", err)
		return wire.EncodeWelcome(protocol.Welcome{Action: protocol.Shutdown, Message: err.Error()}), nil
	}
	registration.Addresses = m.addressesOf(ctx, registration.Node.Host, caller.Remote.(*net.TCPAddr).IP)
	rack := m.settings.racks.Rack(ctx, registration.Node)
	welcome, err := ask(m, func(c *core.Core) protocol.Welcome { return m.register(c, registration, rack) })
	answer := wire.EncodeWelcome(welcome)
	if welcome.Action == protocol.Proceed {
		answer.ContainerTokenMasterKey = token.EncodeKey(m.keys.Container.Current())
		answer.NmTokenMasterKey = token.EncodeKey(m.keys.Node.Current())
	}
	return answer, err
}

// checkNodeName refuses a node on another machine whose name would lead everybody
// to their own. Each master that was placed there would wait minutes to fail.
func checkNodeName(host string, from net.IP, ownAddresses func() ([]net.Addr, error)) error {
	if ip := net.ParseIP(host); from.IsLoopback() || host != "localhost" && !ip.IsLoopback() && !ip.IsUnspecified() {
		return nil
	}
	own, _ := ownAddresses()
	for _, address := range own {
		if network, ok := address.(*net.IPNet); ok && network.IP.Equal(from) {
			return nil
		}
	}
	return fmt.Errorf("the node at %v calls itself %s, where no other machine can reach it: set yarn.nodemanager.hostname to its name, or to 0.0.0.0", from, host)
}

func (m *Manager) nodeHeartbeat(_ context.Context, _ ipc.Caller, req *yarnpb.NodeHeartbeatRequest) (*yarnpb.NodeHeartbeatResponse, error) {
	heartbeat := m.codec.DecodeHeartbeat(req)
	orders, err := ask(m, func(c *core.Core) protocol.Orders { return c.Heartbeat(heartbeat) })
	answer := m.codec.EncodeOrders(orders, m.writeGrantToken)
	m.offerKeys(req, answer)
	return answer, err
}

func (m *Manager) unRegisterNodeManager(_ context.Context, _ ipc.Caller, req *yarnpb.UnRegisterNodeManagerRequest) (*yarnpb.UnRegisterNodeManagerResponse, error) {
	return &yarnpb.UnRegisterNodeManagerResponse{}, m.do(func(c *core.Core) error {
		c.UnregisterNode(wire.DecodeNode(req.GetNodeId()))
		return nil
	})
}

func (m *Manager) awaitOrders(ctx context.Context, _ ipc.Caller, req *bobbinpb.AwaitOrdersRequest) (*bobbinpb.AwaitResponse, error) {
	node := wire.DecodeNode(req.GetNodeId())
	ready, err := await(ctx, m, m.nodeBells, node, req.GetWaitMs(), func(c *core.Core) bool { return c.HasOrders(node) })
	return &bobbinpb.AwaitResponse{Ready: &ready}, err
}

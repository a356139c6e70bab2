package wire

import (
	"net"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// EncodeApp returns an application id's message.
func EncodeApp(a id.App) *yarnpb.ApplicationId {
	return &yarnpb.ApplicationId{Id: &a.Seq, ClusterTimestamp: &a.Cluster}
}

// DecodeApp is the inverse of [EncodeApp].
func DecodeApp(m *yarnpb.ApplicationId) id.App {
	return id.App{Cluster: m.GetClusterTimestamp(), Seq: m.GetId()}
}

// EncodeAttempt returns an attempt id's message.
func EncodeAttempt(a id.Attempt) *yarnpb.ApplicationAttemptId {
	return &yarnpb.ApplicationAttemptId{ApplicationId: EncodeApp(a.App), AttemptId: &a.Seq}
}

// DecodeAttempt is the inverse of [EncodeAttempt].
func DecodeAttempt(m *yarnpb.ApplicationAttemptId) id.Attempt {
	return id.Attempt{App: DecodeApp(m.GetApplicationId()), Seq: m.GetAttemptId()}
}

// EncodeContainer returns a container id's message, or nil for the zero id.
func EncodeContainer(c id.Container) *yarnpb.ContainerId {
	if c == (id.Container{}) {
		return nil
	}
	return &yarnpb.ContainerId{AppAttemptId: EncodeAttempt(c.Attempt), Id: &c.Seq}
}

// DecodeContainer is the inverse of [EncodeContainer].
func DecodeContainer(m *yarnpb.ContainerId) id.Container {
	return id.Container{Attempt: DecodeAttempt(m.GetAppAttemptId()), Seq: m.GetId()}
}

// EncodeNode returns a node id's message, or nil for the zero id.
func EncodeNode(n id.Node) *yarnpb.NodeId {
	if n == (id.Node{}) {
		return nil
	}
	return &yarnpb.NodeId{Host: &n.Host, Port: &n.Port}
}

// DecodeNode is the inverse of [EncodeNode].
func DecodeNode(m *yarnpb.NodeId) id.Node {
	return id.Node{Host: m.GetHost(), Port: m.GetPort()}
}

// HTTPAddress returns the address of a node's web server.
func HTTPAddress(node id.Node, port int32) string {
	return id.Node{Host: node.Host, Port: port}.Address()
}

func decodeHTTPPort(address string) int32 {
	_, port, _ := net.SplitHostPort(address)
	n, _ := strconv.ParseUint(port, 10, 16)
	return int32(n)
}

// EncodePriority returns a priority's message.
func EncodePriority(p int32) *yarnpb.Priority { return &yarnpb.Priority{Priority: &p} }

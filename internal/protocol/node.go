package protocol

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// NodeState is where a node stands, as clients see it.
type NodeState uint8

// The states, with Hadoop's numbers.
const (
	NodeNew NodeState = iota + 1
	NodeRunning
	NodeUnhealthy
	NodeDecommissioned
	NodeLost
	NodeRebooted
	NodeDecommissioning
	NodeShutdown
)

var nodeStates = names[NodeState]{1: "NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONED", "LOST", "REBOOTED", "DECOMMISSIONING", "SHUTDOWN"}

func (s NodeState) String() string { return nodeStates.of(s) }

// Gone reports whether the node has left the cluster, with whatever is on its disks.
func (s NodeState) Gone() bool { return s == NodeLost || s == NodeShutdown || s == NodeDecommissioned }

// ParseNodeState reads a state's name, in any case.
func ParseNodeState(name string) (NodeState, error) { return nodeStates.parse("node state", name) }

// NodeReport describes a node.
type NodeReport struct {
	ID         id.Node
	HTTPPort   int32
	Rack       string
	Label      string
	Version    string
	State      NodeState
	Health     Health
	Capacity   resource.Vector
	Granted    resource.Vector
	Containers int32
	Usage      NodeUsage
	// DrainTimeout is what a draining node has left of its time, or nil if it has no deadline.
	DrainTimeout *time.Duration
}

// DrainReport describes a node that is out of service, or on its way.
type DrainReport struct {
	Node       id.Node
	State      NodeState
	Barred     bool      // by the include and exclude files, so its daemon is to stop
	Deadline   time.Time // zero for none
	Containers int32
	// AppCount is how many applications it waits for, and Apps holds the first of them.
	AppCount int32
	Apps     []Guest
	Stuck    string // what the node says of a container that will not stop, if it has one
}

// Guest is an application that has containers on a node, or may have left data there.
type Guest struct {
	App        id.App
	User       string
	Containers int32
}

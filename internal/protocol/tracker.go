package protocol

import (
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// NextResponseID returns the id that follows n in a node's or a master's
// exchange with the manager.
//
// A caller sends the id of the last answer that it has seen, 0 after
// registering, and repeats a call unchanged until it is answered. The manager
// keeps its last answer and gives it again to a repeat of the call before.
func NextResponseID(n int32) int32 { return (n + 1) & math.MaxInt32 }

// Registration is a node joining, or joining again after either side restarted.
// The node starts no container between building one and hearing the answer, so
// Containers is complete.
type Registration struct {
	Node     id.Node
	HTTPPort int32
	Capacity resource.Vector
	Version  string
	Label    *string // nil leaves the node's partition to the manager
	Health   Health
	// Containers holds those that live, and those that have ended but that the
	// node was not yet told to forget.
	Containers []HeldContainer
	Apps       []id.App // that have anything on the node
	// Native says that the node is Bobbin's. It promises a status for every
	// container named in Orders.Kill, even one never started there, and Hadoop's does not.
	Native bool
	// Addresses are the node's IP addresses, which the manager finds out for itself.
	Addresses []string
}

// HeldContainer is what a restarted manager needs to take a container back onto its books.
type HeldContainer struct {
	ContainerStatus
	Priority  int32
	RequestID int64
	Label     string
	Version   int32
	Created   time.Time
}

// Welcome answers a Registration.
type Welcome struct {
	Action  NodeAction // Proceed or Shutdown
	Lease   int64      // see Grant.Lease
	Message string
}

// NodeAction is what the manager wants of a node as a whole.
type NodeAction uint8

// The actions, with Hadoop's numbers.
const (
	Proceed NodeAction = iota
	Resync             // register again, keeping the containers
	Shutdown
)

// Heartbeat proves that a node lives, and carries its news.
type Heartbeat struct {
	Node       id.Node
	ResponseID int32
	// Containers holds at least those that were accepted, ended or named in
	// Orders.Kill since the last answered heartbeat. Absence means nothing.
	Containers []ContainerStatus
	Health     Health
	Usage      NodeUsage
}

// Health says whether a node should be given work.
type Health struct {
	Sick    bool
	Report  string
	Checked time.Time
}

// NodeUsage is what is really in use, as opposed to granted.
type NodeUsage struct {
	Machine, Containers Usage
}

// Usage is a measurement of memory and CPU.
type Usage struct {
	MemoryMB, VirtualMB int32
	Cores               float32
}

// Orders answer a Heartbeat.
type Orders struct {
	ResponseID int32
	Action     NodeAction
	Message    string
	Interval   time.Duration // until the next heartbeat, if there is no news
	// Kill names containers to stop. One that has not started never may.
	Kill []id.Container
	// Forget names ended containers whose end has reached their master.
	Forget  []id.Container
	EndApps []id.App // to stop and clean up after
	Signals []ContainerSignal
	Resize  []Grant // new sizes and versions of running containers
}

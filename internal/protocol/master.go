package protocol

import (
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Endpoint is where a master can be reached. Every part is optional.
type Endpoint struct {
	Host        string
	Port        int32
	TrackingURL string
}

// Enrolment answers a master that registers.
type Enrolment struct {
	Queue   string
	Largest resource.Vector // that one container may be
	ACLs    ACLs
	// Inherited holds the live containers of earlier attempts, if the
	// application asked to keep them.
	Inherited  []Placement
	MemoryOnly bool // the scheduler ignores vcores when it places containers
}

// Placement is a grant as its master hears of it.
type Placement struct {
	Grant
	HTTPPort int32 // of the node
}

// Allocate is a master's heartbeat. See [NextResponseID] for how it is retried.
type Allocate struct {
	ResponseID int32
	Progress   float32
	// Asks count what the master still wants after the grants that it has seen.
	Asks        []resource.Request
	Release     []id.Container
	Resize      []Resize
	Blacklist   []string // hosts and racks to avoid from now on
	Unblacklist []string
	TrackingURL string // replaces the registered one unless empty
}

// Resize asks for a container to grow or shrink.
type Resize struct {
	ID      id.Container
	Version int32 // that the master knows; a stale one is refused
	Size    resource.Vector
	Grow    bool
}

// Allocation answers an Allocate.
type Allocation struct {
	ResponseID int32
	Granted    []Placement
	Ended      []ContainerStatus
	// Inherited holds containers of earlier attempts that came to light after
	// the master registered.
	Inherited []Placement
	Resized   []Resized
	Refused   []RefusedResize
	// Doomed names every container that will be preempted unless the master
	// gives room back first.
	Doomed       []id.Container
	Headroom     resource.Vector
	ChangedNodes []NodeReport // that became usable or unusable, or began to drain
	ClusterNodes int32
	Priority     int32 // of the application
}

// Resized is a container's new size.
type Resized struct {
	Placement
	Grown bool
}

// RefusedResize is a Resize that will not happen.
type RefusedResize struct {
	Resize
	Reason         string // one of Hadoop's codes, which masters match on
	CurrentVersion int32
}

// Farewell is a master's last word.
type Farewell struct {
	Outcome     Outcome
	Diagnostics string
	TrackingURL string
}

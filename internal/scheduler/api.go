package scheduler

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// NodeSpec describes a node.
type NodeSpec struct {
	ID       id.Node
	Rack     string
	Label    string // its partition; empty for the default one
	Capacity resource.Vector
	// Paused keeps new containers off the node. Those on it stay, and its
	// capacity still counts toward the queues' shares.
	Paused bool
	// Foreign says that it runs Hadoop's NodeManager.
	Foreign bool
}

// Partition is a node label.
type Partition struct {
	Name string
	// Exclusive keeps its nodes for requests that name it. Otherwise requests
	// without a label may borrow what is idle there.
	Exclusive bool
}

// User is who asks.
type User struct {
	Name   string
	Groups []string // the primary one first
}

// Submission is what placement rules and admission look at.
type Submission struct {
	ID       id.App
	User     User
	Name     string
	Tags     []string
	Queue    string // as asked for; "default" or empty if the submitter named none
	Priority *int32
	Label    string
	Lifetime time.Duration
	MaxWait  time.Duration
	// NativeOnly keeps it off foreign nodes.
	NativeOnly bool
}

// Admission is what the scheduler made of a Submission.
type Admission struct {
	Queue    string        // the full path of a leaf
	Priority int32         // after the queue's default and the cluster's ceiling
	Lowered  bool          // the ceiling lowered the priority
	Lifetime time.Duration // after the queue's default and maximum; 0 for none
	MaxWait  time.Duration // likewise
}

// Container is room on a node that an application holds.
type Container struct {
	ID        id.Container
	Master    bool
	Locality  Locality
	Priority  int32
	Size      resource.Vector
	Node      id.Node
	RequestID int64
	Label     string // the node's partition
	Granted   time.Time
}

// Locality says how near a container is to where it was asked for.
type Locality uint8

// The levels of locality.
const (
	NoPreference Locality = iota
	NodeLocal
	RackLocal
	OffSwitch
)

// Decision is something that the scheduler's driver must carry out.
type Decision struct {
	Kind      DecisionKind
	Container Container
	// Waited is how long a Grant had been asked for. Like containers that were asked
	// for at different times share their mean, so the sum over them is exact.
	Waited time.Duration
}

// DecisionKind says what a Decision does to its container.
type DecisionKind uint8

// The kinds of decision.
const (
	Grant DecisionKind = iota
	Grow               // it now has the larger size that was asked for
	Warn               // it will be preempted unless room is freed first
	Spare              // the warning is withdrawn
	// Preempt kills it. Its room stays taken until the driver calls Release.
	Preempt
)

// Totals sums up the cluster.
type Totals struct {
	Capacity, Used, Pending, Reserved                 resource.Vector
	Containers, PendingContainers, ReservedContainers int
}

// QueueInfo describes a queue and those below it.
type QueueInfo struct {
	Name, Path   string
	Leaf         bool
	Auto         bool // created on demand
	Stopped      bool
	Order        Order
	Priority     int32
	Weight       float64 // -1 where shares are not set by weight
	Labels       []string
	DefaultLabel string
	Preemptable  bool

	QueueUsage                 // on the nodes without a label
	ByLabel    []QueueUsage    // on the others
	Borrowed   resource.Vector // used without a label, on nodes whose label is not exclusive

	Apps        int // all that have not ended
	ActiveApps  int // those of them that the AM and running limits have let in
	PendingApps int // the rest
	MaxApps     int // -1 for no limit, as for the next two
	MaxUserApps int
	MaxRunning  int

	UserLimitPercent, UserLimitFactor float64
	DefaultPriority                   int32
	DefaultLifetime, MaxLifetime      time.Duration
	MaxAllocation                     resource.Vector

	Config QueueConfig // with what it inherits, and without its children; not to be changed

	Users    []UserInfo // of a leaf, by name
	Children []QueueInfo
}

// QueueUsage is a queue's share and use of one partition.
type QueueUsage struct {
	Label string

	Guarantee, Max resource.Vector
	// FairShare divides the partition among the queues that have running
	// applications, and SteadyShare among all of them.
	FairShare, SteadyShare  resource.Vector
	Used, Pending, Reserved resource.Vector
	AMUsed, AMLimit         resource.Vector
	AMShare                 float64 // the setting behind AMLimit

	Containers, PendingContainers, ReservedContainers int

	// Fractions, where 1 is the whole, as Hadoop reports them: Capacity and
	// MaxCapacity of the parent's, UsedCapacity of the queue's own share, and
	// the absolute ones of the partition.
	Capacity, MaxCapacity, UsedCapacity                         float32
	AbsoluteCapacity, AbsoluteMaxCapacity, AbsoluteUsedCapacity float32
}

// UserInfo is one user's part of a leaf, on the nodes without a label.
type UserInfo struct {
	Name                         string
	Weight                       float64
	Used, Limit, AMUsed, AMLimit resource.Vector
	Pending, Reserved            resource.Vector
	ActiveApps, PendingApps      int
}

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
	Node      id.Node
	Size      resource.Vector
	Priority  int32
	RequestID int64
	Label     string // the node's partition
	Master    bool
	Locality  Locality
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

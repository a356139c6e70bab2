package protocol

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Submission is a new application.
type Submission struct {
	ID       id.App
	Name     string
	Type     string
	Queue    string
	Tags     []string
	Priority *int32 // higher goes first; nil takes the queue's default
	Label    string // default partition of its containers
	// NativeOnly keeps its containers off the nodes that run Hadoop's NodeManager.
	NativeOnly bool

	// Unmanaged says that the submitter runs the master itself, and that Master
	// and MasterAsks are unused.
	Unmanaged bool
	Master    Launch
	// MasterAsks describes the master's container: a row for
	// resource.Anywhere, and any for hosts and racks.
	MasterAsks []resource.Request

	MaxAttempts    int32         // 0 takes the cluster's default
	FailureWindow  time.Duration // older failures are forgiven; 0 forgives none
	KeepContainers bool          // containers outlive a failed attempt
	Lifetime       time.Duration // it is killed this long after submission; 0 takes the queue's
	MaxWait        time.Duration // it fails if it has not started by then; 0 takes the queue's
}

// AppState is where an application stands, as clients see it.
type AppState uint8

// The states, with Hadoop's numbers.
const (
	AppNew AppState = iota + 1
	AppNewSaving
	AppSubmitted
	AppAccepted
	AppRunning
	AppFinished
	AppFailed
	AppKilled
)

var appStates = names[AppState]{1: "NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"}

func (s AppState) String() string { return appStates.of(s) }

// ParseAppState reads a state's name, in any case.
func ParseAppState(name string) (AppState, error) { return appStates.parse("application state", name) }

// Ended reports whether the state is final.
func (s AppState) Ended() bool { return s >= AppFinished }

// Outcome is an application's final status: what its master said of it, or the
// manager if the master never did.
type Outcome uint8

// The outcomes, with Hadoop's numbers.
const (
	Undefined Outcome = iota
	Succeeded
	Failed
	Killed
	Ended
)

var outcomes = names[Outcome]{"UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"}

func (o Outcome) String() string { return outcomes.of(o) }

// ParseOutcome reads an outcome's name, in any case.
func ParseOutcome(name string) (Outcome, error) { return outcomes.parse("final status", name) }

// AppReport describes an application.
type AppReport struct {
	ID          id.App
	User        string
	Name        string
	Type        string
	Queue       string
	Tags        []string
	Priority    int32
	Label       string
	MasterLabel string
	Unmanaged   bool

	State       AppState
	Outcome     Outcome
	Progress    float32
	Diagnostics string
	Submitted   time.Time
	Launched    time.Time // zero until its first master starts
	Finished    time.Time // zero until it ends
	Expires     time.Time // zero if it has no lifetime

	Attempt AttemptReport // the latest; zero before the first
	Usage   AppUsage
}

// AppUsage is what an application holds and has held.
type AppUsage struct {
	Containers                   int32
	Used                         resource.Vector
	Seconds                      resource.Vector // each resource times the seconds it was held
	PreemptedSeconds             resource.Vector // the part of Seconds that was lost to preemption
	Preempted                    resource.Vector
	PreemptedTasks               int32
	PreemptedMasters             int32
	QueuePercent, ClusterPercent float32
}

// AttemptState is where an attempt stands, as clients see it.
type AttemptState uint8

// The states, with Hadoop's numbers.
const (
	AttemptNew AttemptState = iota + 1
	AttemptSubmitted
	AttemptScheduled
	AttemptAllocatedSaving
	AttemptAllocated
	AttemptLaunched
	AttemptFailed
	AttemptRunning
	AttemptFinishing
	AttemptFinished
	AttemptKilled
)

var attemptStates = names[AttemptState]{
	1: "NEW", "SUBMITTED", "SCHEDULED", "ALLOCATED_SAVING", "ALLOCATED", "LAUNCHED", "FAILED", "RUNNING", "FINISHING", "FINISHED", "KILLED",
}

func (s AttemptState) String() string { return attemptStates.of(s) }

// AttemptReport describes one run of an application's master.
type AttemptReport struct {
	ID          id.Attempt
	State       AttemptState
	Endpoint    Endpoint
	Diagnostics string
	Started     time.Time
	Finished    time.Time
	// Master, Node and HTTPPort are zero until its container is granted.
	Master   id.Container
	Node     id.Node
	HTTPPort int32
}

// ContainerReport describes a container to a client.
type ContainerReport struct {
	ContainerStatus
	Node     id.Node
	HTTPPort int32
	User     string
	Priority int32
	Master   bool
	Created  time.Time
	Finished time.Time
}

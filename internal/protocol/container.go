// Package protocol holds what clients, the manager, nodes and masters say to
// each other, as plain values. The cores exchange these; package wire turns
// them into Hadoop's messages, and the simulator delivers them as they are.
package protocol

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Grant is the manager's permission to run one container. A container token is
// a signed Grant.
type Grant struct {
	ID        id.Container
	Node      id.Node
	User      string
	Size      resource.Vector
	Priority  int32
	RequestID int64
	Label     string
	Master    bool  // it runs the application's master
	Version   int32 // counts resizes
	Created   time.Time
	Expires   time.Time // it cannot be started after this
	// Lease ties the grant to one stay of its node with one manager. A node
	// honours only the lease that it was given when it last registered, so a
	// grant that the manager has forgotten or written off starts nothing.
	Lease int64
}

// ContainerStatus is how a container stands.
type ContainerStatus struct {
	ID          id.Container
	Size        resource.Vector
	Ended       bool        // every one of its processes is gone
	Exit        exit.Status // exit.Invalid until it has ended
	Diagnostics string
	Used        Consumption
}

// Consumption is what a container's processes have really used so far. It is zero where that is unknown.
type Consumption struct {
	PeakMemoryBytes int64
	CPU             time.Duration
}

// Signal is what a user may send to a running container.
type Signal uint8

// The signals of Hadoop's signalToContainer.
const (
	ThreadDump       Signal = iota + 1 // SIGQUIT
	GracefulShutdown                   // SIGTERM
	ForcefulShutdown                   // SIGKILL
)

// Check refuses a number that names no signal.
func (s Signal) Check() error {
	if s < ThreadDump || s > ForcefulShutdown {
		return Refuse(ErrInvalid, "there is no container signal %d", s)
	}
	return nil
}

// ContainerSignal is a signal on its way to a container.
type ContainerSignal struct {
	ID     id.Container
	Signal Signal
}

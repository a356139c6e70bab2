package appmaster

import (
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/exit"
)

// Event is news from the cluster: one of the types below. Later versions may
// add others, which a master should ignore.
//
// A container first appears in a [Granted] or an [Inherited]. Unless the master
// releases it, exactly one [Ended] follows, and nothing after that.
type Event interface{ event() }

// Granted is a new container, with nothing running in it yet. Start or release it.
type Granted struct {
	client.Container
	Request RequestID // that it serves
	Size    client.Resources
}

// Inherited is a running container of an earlier attempt. See
// [client.Application.KeepContainers].
type Inherited struct {
	client.Container
	Size client.Resources
}

// Missed is the end of an earlier attempt's container, which came too soon for
// it to be [Inherited]. The earlier master may have heard of it too.
type Missed struct {
	ID          client.ContainerID
	Exit        Exit
	Diagnostics string
}

// Started says that the node has accepted a [Master.Start], and is fetching the
// files or running the command. A container that ends at once may skip it.
type Started struct {
	client.Container
}

// Ended says that a container is gone, or could not be started.
type Ended struct {
	client.Container
	Exit        Exit
	Diagnostics string // the cause, with the end of standard error if it failed
	Used        Usage
}

// Preempting warns that the cluster will soon take a container back, unless
// the master frees as much room first.
type Preempting struct {
	client.Container
}

// Resized answers a [Master.Resize].
type Resized struct {
	client.Container
	Size client.Resources // that it has now
	Err  error            // why that is still the old size
}

// Rejected says that no container could ever serve a request, which is withdrawn.
type Rejected struct {
	Request RequestID
	Err     error
}

// NodeLost says that a node has left the cluster, with whatever the application's
// containers left on its disks. It follows the [Ended] of each that ran there.
type NodeLost struct {
	Node string // its id, as in [client.Container]
}

func (Granted) event()    {}
func (Inherited) event()  {}
func (Missed) event()     {}
func (Started) event()    {}
func (Ended) event()      {}
func (Preempting) event() {}
func (Resized) event()    {}
func (Rejected) event()   {}
func (NodeLost) event()   {}

// Exit is a command's exit code, which is 128 plus the signal if one ended it.
// It is negative, with YARN's numbers, when the cluster ended the container.
type Exit int

// The commonest ways in which the cluster ends a container.
const (
	ExitAborted     Exit = -100  // it was lost with its node, or its grant lapsed
	ExitPreempted   Exit = -102  // its room went to another queue
	ExitOutOfMemory Exit = -104  // it used more than its size
	ExitStopped     Exit = -105  // by [Master.Stop]
	ExitNotStarted  Exit = -1000 // its files could not be fetched, or its launch was refused
)

// Blameless reports whether the cluster ended the container for reasons of its
// own. A master should ask for another without counting a failure.
func (e Exit) Blameless() bool { return exit.Status(e).Blameless() }

// String returns the number, followed by YARN's name for it if it has one.
func (e Exit) String() string { return exit.Status(e).String() }

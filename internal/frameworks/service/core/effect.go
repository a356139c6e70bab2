package core

import (
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// Effect is something for the driver to do, once it has stored the status.
type Effect interface{ effect() }

// Ticket names a request for one container.
type Ticket int

// Ask is answered by [Service.Granted] or [Service.Rejected].
type Ask struct {
	Ticket Ticket
	Size   client.Resources
	Label  string
	Nodes  []string // the only ones that will do; nil for any
}

// Cancel withdraws an Ask.
type Cancel struct{ Ticket Ticket }

// Start runs an instance.
type Start struct {
	Container client.ContainerID
	Launch    Launch
}

// Launch is what an instance's container needs to know.
type Launch struct {
	spec.Program
	Values spec.Values
	Tokens []byte // with which it can look up addresses; the driver adds them
}

// Stop ends a container, and is answered by [Service.Ended].
type Stop struct{ Container client.ContainerID }

// Release gives a container back, and is not answered.
type Release struct{ Container client.ContainerID }

// Probe is a readiness check with its references replaced, and is answered by [Service.Probed].
type Probe struct {
	Container client.ContainerID
	Host      string
	Check     spec.Readiness
}

// Survey is answered by [Service.Surveyed].
type Survey struct{}

// Finish ends the application. The status says how.
type Finish struct{}

func (Ask) effect()     {}
func (Cancel) effect()  {}
func (Start) effect()   {}
func (Stop) effect()    {}
func (Release) effect() {}
func (Probe) effect()   {}
func (Survey) effect()  {}
func (Finish) effect()  {}

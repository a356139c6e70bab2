package core

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Effect is slow work for the driver. Localize, Launch and Clean are each
// answered exactly once, come what may; the others are not answered.
type Effect interface{ effect() }

type (
	// Localize records a container and fetches its files. Answer with [Core.Localized].
	Localize struct {
		Grant  protocol.Grant
		Launch protocol.Launch
	}
	// Launch runs a localized container. Answer with [Core.Exited].
	Launch struct{ ID id.Container }
	// Kill cuts short a container's Localize or Launch, which is still answered.
	// A restarted node hands Verdict back to [Core.Adopt].
	Kill struct {
		ID      id.Container
		Verdict exit.Status
	}
	// Signal passes a signal to a launched container.
	Signal protocol.ContainerSignal
	// Resize records a container's new size and version.
	Resize struct{ Grant protocol.Grant }
	// Clean removes a container's working folder. Answer with [Core.Cleaned].
	Clean struct{ ID id.Container }
	// Forget drops the record of an ended container, and keeps its grant as spent.
	Forget Spent

	// Bar keeps a grant as spent although its container never started.
	Bar Spent
	// RemoveApp removes the folder of an application that has no live container.
	RemoveApp struct {
		App  id.App
		User string
	}
)

func (Localize) effect()  {}
func (Launch) effect()    {}
func (Kill) effect()      {}
func (Signal) effect()    {}
func (Resize) effect()    {}
func (Clean) effect()     {}
func (Forget) effect()    {}
func (Bar) effect()       {}
func (RemoveApp) effect() {}

// Spent is a grant that must not start. Until it expires, a restarted node hands
// it back to [Core.AdoptSpent].
type Spent struct {
	ID      id.Container
	Expires time.Time
	Exit    exit.Status
	Barred  bool // it was stopped before it started
}

// Exit is how a container's processes ended.
type Exit struct {
	Status      exit.Status // exit.Invalid if the command could not be started
	Diagnostics string
	// Killed says that a Kill arrived before the command had ended by itself, so
	// that the Kill's verdict replaces Status.
	Killed bool
}

// Failure is an error for [Core.Localized] that ends a container with a status of its own.
type Failure struct {
	Status exit.Status
	Cause  error
}

func (f Failure) Error() string { return f.Cause.Error() }

// Effects returns the work that has arisen since the last call, in order.
func (n *Core) Effects() []Effect {
	effects := n.effects
	n.effects = nil
	return effects
}

func (n *Core) emit(e Effect) { n.effects = append(n.effects, e) }

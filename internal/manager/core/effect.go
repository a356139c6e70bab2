package core

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Effect is work that the core leaves to its driver.
type Effect interface{ effect() }

// Save is an effect on the store. Saves are stored in order, and each is
// answered with [Core.Saved] or [Core.SaveFailed].
type Save interface {
	Effect
	save()
}

// SaveApp stores an application's record, replacing the one before.
type SaveApp struct {
	Record   Record
	Revision int64
	// Retire moves the record to the history. Once that is stored, the core
	// forgets the application.
	Retire bool
}

// SaveNode stores what is known of a node.
type SaveNode struct {
	Record NodeRecord
	Delete bool
}

// SaveLabels stores the cluster's node labels.
type SaveLabels struct {
	Labels Labels
}

// SaveRoster stores which nodes are to work.
type SaveRoster struct {
	Roster Roster
}

// ExpireHistory drops the retired applications that finished before a time.
type ExpireHistory struct {
	Before time.Time
}

// StartMaster has a node start an application's master. Answer it with
// [Core.MasterStarted] or [Core.MasterNotStarted].
type StartMaster struct {
	Grant     protocol.Grant
	Launch    protocol.Launch
	Submitted time.Time
}

// WakeNode says that a node's next heartbeat would bring it orders.
type WakeNode struct{ Node id.Node }

// WakeMaster says that the next allocate of an application's master would bring it news.
type WakeMaster struct{ App id.App }

// AppChanged says that an application's state, or its master's container, has changed.
type AppChanged struct{ App id.App }

// Notice is an event for the operator's log.
type Notice struct {
	Event   string
	Subject string
	Detail  string
}

func (SaveApp) save()       {}
func (SaveNode) save()      {}
func (SaveLabels) save()    {}
func (SaveRoster) save()    {}
func (ExpireHistory) save() {}

func (SaveApp) effect()       {}
func (SaveNode) effect()      {}
func (SaveLabels) effect()    {}
func (SaveRoster) effect()    {}
func (ExpireHistory) effect() {}
func (StartMaster) effect()   {}
func (WakeNode) effect()      {}
func (WakeMaster) effect()    {}
func (AppChanged) effect()    {}
func (Notice) effect()        {}

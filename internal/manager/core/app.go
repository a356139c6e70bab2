package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// app is an application, from its submission until it is retired to the history.
type app struct {
	Record
	core  *Core
	state appState
	// shown is the state that clients see. It lags behind a verdict until that
	// is stored, so that no client hears of an end that a crash could undo.
	shown protocol.AppState

	attempt    *attempt
	containers map[id.Container]*container
	inbox      inbox
	progress   float32
	held       resource.Vector
	heldSince  time.Time // Usage.Millis counts up to here

	revision int64 // of the latest save that was begun
	needed   int64 // the first revision that holds every change
	durable  int64 // the latest revision that is stored
	dirty    bool  // it is listed in core.unsaved

	lifetime, patience, saveAgain, checkpoint timer
}

type appState uint8

const (
	appSubmitting    appState = iota // the submission is being stored
	appAccepted                      // it waits for a master
	appRunning                       // a master has registered
	appUnregistering                 // the master's verdict is being stored
	appLingering                     // it has ended; the master may tidy up
	appConcluding                    // a verdict is being stored, and no master is left
	appDraining                      // its last containers are being stopped
	appRetiring                      // it is being moved to the history
	appRetired
)

type appEvent uint8

const (
	appSaved appEvent = iota
	appSaveFailed
	appMasterRegistered
	appMasterUnregistered
	appMasterRetried
	appMasterGone
	appAborted // killed, timed out, or out of attempts
	appDrained
)

type (
	appTable = lifecycle.Table[appState, appEvent, *app, Verdict]
	appRule  = lifecycle.Rule[appState, appEvent, *app, Verdict]
)

func appLifecycle() appTable {
	in := lifecycle.In[appState]
	return lifecycle.New([]appRule{
		{From: in(appSubmitting), On: appSaved, To: appAccepted, Do: (*app).accept},
		{From: in(appSubmitting), On: appSaveFailed, To: appRetired, Do: (*app).withdraw},
		{From: in(appAccepted), On: appMasterRegistered, To: appRunning, Do: (*app).run},
		{From: in(appRunning), On: appMasterRetried, To: appAccepted, Do: (*app).wait},
		{From: in(appRunning), On: appMasterUnregistered, To: appUnregistering, Do: (*app).decide},
		{From: in(appUnregistering), On: appSaved, To: appLingering, Do: (*app).announce},
		{From: in(appUnregistering), On: appMasterGone, To: appConcluding},
		{From: in(appLingering), On: appMasterGone, To: appDraining, Do: (*app).drain},
		{From: in(appSubmitting, appAccepted, appRunning), On: appAborted, To: appConcluding, Do: (*app).abort},
		{From: in(appConcluding), On: appSaved, To: appDraining, Do: (*app).announceAndDrain},
		{From: in(appDraining), On: appDrained, To: appRetiring, Do: (*app).retire},
		{From: in(appRetiring), On: appSaved, To: appRetired, Do: (*app).forget},
	})
}

func (c *Core) addApp(record Record, state appState, shown protocol.AppState) *app {
	a := &app{Record: record, core: c, state: state, shown: shown, containers: map[id.Container]*container{}, heldSince: c.now}
	c.apps[a.id()] = a
	if !a.decided() {
		c.userApps[a.User.Name]++
	}
	return a
}

func (a *app) id() id.App { return a.Submission.ID }

// decided reports whether it has a verdict, stored or not.
func (a *app) decided() bool { return a.Verdict.State != 0 }

func (a *app) fire(event appEvent, v Verdict) bool {
	return a.core.appRules.Fire(a, &a.state, event, v)
}

func (a *app) show(state protocol.AppState) {
	a.shown = state
	a.core.emit(AppChanged{a.id()})
}

func (a *app) accept(Verdict) {
	a.core.tally(a).Submitted++
	a.core.emit(Notice{"application accepted", a.id().String(), "user " + a.User.Name + ", queue " + a.Submission.Queue})
	a.show(protocol.AppAccepted)
}

func (a *app) run(Verdict)  { a.show(protocol.AppRunning) }
func (a *app) wait(Verdict) { a.show(protocol.AppAccepted) }

// withdraw undoes a submission that could not be stored. No token has left the
// manager yet, so there is nothing to stop on any node.
func (a *app) withdraw(Verdict) {
	a.stopScheduling()
	a.attempt.fire(attemptAborted, attemptEnd{})
	a.stopContainers(exit.Aborted, "")
	a.leaveNodes()
	a.forget(Verdict{})
}

func (a *app) decide(v Verdict) {
	v.Finished = a.core.now
	v.Diagnostics = protocol.Clip(v.Diagnostics, maxAppDiagnosticsBytes)
	a.Verdict = v
	a.Submission.Master = protocol.Launch{ACLs: a.Submission.Master.ACLs}
	a.Submission.MasterAsks = slices.Clone(a.Submission.MasterAsks[:min(len(a.Submission.MasterAsks), 1)])
	a.stopScheduling()
	a.save()
}

func (a *app) stopScheduling() {
	if a.core.userApps[a.User.Name]--; a.core.userApps[a.User.Name] == 0 {
		delete(a.core.userApps, a.User.Name)
	}
	a.core.timers.disarm(&a.lifetime)
	a.core.timers.disarm(&a.patience)
	a.core.sched.End(a.id())
}

// abort stops the containers at once, so that a kill frees them even when the
// disk is too full to store it.
func (a *app) abort(v Verdict) {
	a.decide(v)
	a.attempt.fire(attemptAborted, attemptEnd{diagnostics: v.Diagnostics})
	a.stopContainers(exit.KilledAfterApp, "The application has ended.")
}

func (a *app) announce(Verdict) {
	a.core.tally(a).count(a.Verdict.State)
	a.core.emit(Notice{"application ended", a.id().String(), fmt.Sprintf("state %v, final status %v", a.Verdict.State, a.Verdict.Outcome)})
	a.show(a.Verdict.State)
}

func (a *app) announceAndDrain(v Verdict) {
	a.announce(v)
	a.drain(v)
}

func (a *app) drain(Verdict) {
	a.stopContainers(exit.KilledAfterApp, "The application has ended.")
	for _, nodeID := range a.Nodes {
		if n := a.core.nodes[nodeID]; n != nil {
			n.endApp(a.id())
		}
	}
	a.leaveNodes()
	a.checkDrained()
}

func (a *app) checkDrained() {
	if len(a.containers) == 0 {
		a.fire(appDrained, Verdict{})
	}
}

func (a *app) retire(Verdict) { a.save() }

func (a *app) forget(Verdict) {
	a.core.timers.disarm(&a.saveAgain)
	a.core.timers.disarm(&a.checkpoint)
	delete(a.core.apps, a.id())
	a.core.emit(AppChanged{a.id()})
}

func (a *app) stopContainers(status exit.Status, why string) {
	for _, k := range inOrder(a.containers) {
		k.fire(containerStop, containerEnd{status, why})
	}
}

// hold changes what the application holds, after charging for the time so far.
func (a *app) hold(change resource.Vector) {
	a.Usage.Millis, a.heldSince = a.usedMillis(), a.core.now
	a.held = a.held.Add(change)
}

func (a *app) usedMillis() resource.Vector {
	return a.Usage.Millis.Add(a.held.Times(max(a.core.now.UnixMilli()-a.heldSince.UnixMilli(), 0)))
}

func (a *app) visit(nodeID id.Node) {
	if len(a.Nodes) >= 2*maxNodes { // nodes can come and go without end
		a.Nodes = slices.DeleteFunc(a.Nodes, func(old id.Node) bool { return a.core.nodes[old] == nil })
	}
	if i, found := slices.BinarySearchFunc(a.Nodes, nodeID, id.Node.Compare); !found {
		a.Nodes = slices.Insert(a.Nodes, i, nodeID)
	}
}

// inOrder returns a map's containers in the order of their ids.
func inOrder(containers map[id.Container]*container) []*container {
	return slices.SortedFunc(maps.Values(containers), func(a, b *container) int { return a.ID.Compare(b.ID) })
}

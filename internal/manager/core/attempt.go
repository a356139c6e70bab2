package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// attempt is the current run of an application's master. What clients see of
// it, and of earlier ones, is in the application's Attempts.
type attempt struct {
	app    *app
	id     id.Attempt
	state  attemptState
	master *container // nil before the grant, after its end, and for an unmanaged master
	expiry timer

	// last is the answer to the master's latest allocate, kept to be given again.
	last protocol.Allocation
	// lastCall is the id of that call, and -1 before the first.
	lastCall int32
	// oldID is the highest id that the master used with an earlier manager. Answers
	// count on from there, so that a late copy of such a call is never in step.
	oldID int32
}

type attemptState uint8

const (
	attemptWaiting   attemptState = iota // for room for its master
	attemptSaving                        // the grant is stored before it is used, so that a restart cannot start two masters
	attemptLaunching                     // its node is being asked to start the master
	attemptLaunched                      // the master has yet to register, or to register again
	attemptRunning
	attemptFinishing // the master has unregistered
	attemptFinished
	attemptFailed
	attemptKilled
)

var shownAttemptStates = [...]protocol.AttemptState{
	attemptWaiting:   protocol.AttemptScheduled,
	attemptSaving:    protocol.AttemptAllocatedSaving,
	attemptLaunching: protocol.AttemptAllocated,
	attemptLaunched:  protocol.AttemptLaunched,
	attemptRunning:   protocol.AttemptRunning,
	attemptFinishing: protocol.AttemptFinishing,
	attemptFinished:  protocol.AttemptFinished,
	attemptFailed:    protocol.AttemptFailed,
	attemptKilled:    protocol.AttemptKilled,
}

type attemptEvent uint8

const (
	attemptGranted attemptEvent = iota
	attemptSaved
	attemptStarted
	attemptRegistered
	attemptUnregistered
	attemptMasterGone // it exited, fell silent, could not be started, or was failed on request
	attemptAborted
)

// attemptEnd says why a master is gone.
type attemptEnd struct {
	diagnostics string
	blameless   bool // it does not count toward the limit on attempts
	neverRan    bool // so another is safe even for an application that allows one attempt
}

type (
	attemptTable = lifecycle.Table[attemptState, attemptEvent, *attempt, attemptEnd]
	attemptRule  = lifecycle.Rule[attemptState, attemptEvent, *attempt, attemptEnd]
)

func attemptLifecycle() attemptTable {
	in := lifecycle.In[attemptState]
	unfinished := in(attemptWaiting, attemptSaving, attemptLaunching, attemptLaunched, attemptRunning)
	return lifecycle.New([]attemptRule{
		{From: in(attemptWaiting), On: attemptGranted, To: attemptSaving, Do: (*attempt).place},
		{From: in(attemptSaving), On: attemptSaved, To: attemptLaunching, Do: (*attempt).launch},
		{From: in(attemptLaunching), On: attemptStarted, To: attemptLaunched, Do: (*attempt).note},
		{From: in(attemptLaunching, attemptLaunched), On: attemptRegistered, To: attemptRunning, Do: (*attempt).note},
		{From: in(attemptRunning), On: attemptUnregistered, To: attemptFinishing, Do: (*attempt).note},
		{From: in(attemptFinishing), On: attemptMasterGone, To: attemptFinished, Do: (*attempt).finish},
		{From: unfinished, On: attemptMasterGone, To: attemptFailed, Do: (*attempt).fail},
		{From: unfinished, On: attemptAborted, To: attemptKilled, Do: (*attempt).close},
	})
}

// beginAttempt adds the next attempt, and asks for its master's container.
func (a *app) beginAttempt() {
	next := id.Attempt{App: a.id(), Seq: 1}
	if n := len(a.Attempts); n > 0 {
		next.Seq = a.Attempts[n-1].ID.Seq + 1
		a.Attempts = a.Attempts[max(n+1-keptAttempts, 0):]
	}
	a.Attempts = append(a.Attempts, protocol.AttemptReport{ID: next, Started: a.core.now})
	a.resumeAttempt()
	a.save()
}

// resumeAttempt gives life to the last of the application's Attempts.
func (a *app) resumeAttempt() {
	t := &attempt{app: a, lastCall: -1}
	a.attempt, t.id = t, t.report().ID
	first := id.NewContainer(t.id, a.core.reign.Epoch, 1)
	if a.Submission.Unmanaged || t.report().Master != (id.Container{}) {
		t.state = attemptLaunched
		t.heard()
		a.core.sched.BeginAttempt(first, nil)
	} else {
		a.core.sched.BeginAttempt(first, a.Submission.MasterAsks)
	}
	t.note(attemptEnd{})
}

func (t *attempt) report() *protocol.AttemptReport { return &t.app.Attempts[len(t.app.Attempts)-1] }

func (t *attempt) fire(event attemptEvent, end attemptEnd) bool {
	return t.app.core.attemptRules.Fire(t, &t.state, event, end)
}

func (t *attempt) over() bool { return t.state >= attemptFinished }

func (t *attempt) note(attemptEnd) { t.report().State = shownAttemptStates[t.state] }

func (t *attempt) place(end attemptEnd) {
	r := t.report()
	r.Master, r.Node, r.HTTPPort = t.master.ID, t.master.node.id, t.master.node.httpPort
	if t.app.Launched.IsZero() {
		t.app.Launched = t.app.core.now
	}
	t.note(end)
	t.app.save()
}

func (t *attempt) launch(end attemptEnd) {
	a := t.app
	t.note(end)
	t.heard()
	t.master.fire(containerDelivered, containerEnd{})
	a.core.emit(StartMaster{Grant: t.master.grant(), Launch: a.Submission.Master, Submitted: a.Submitted})
	a.core.emit(AppChanged{a.id()})
}

// heard gives the master a new term in which to call again.
func (t *attempt) heard() {
	t.app.core.after(&t.expiry, t.app.core.config.MasterExpiry, t.expire)
}

func (t *attempt) expire() {
	t.fire(attemptMasterGone, attemptEnd{diagnostics: fmt.Sprintf(
		"The master was silent for %v (yarn.am.liveness-monitor.expiry-interval-ms).", t.app.core.config.MasterExpiry)})
}

func (t *attempt) close(end attemptEnd) {
	r := t.report()
	r.Finished = t.app.core.now
	if end.diagnostics != "" {
		r.Diagnostics = protocol.Clip(end.diagnostics, maxAttemptDiagnosticsBytes)
	}
	t.note(end)
	t.app.core.timers.disarm(&t.expiry)
	t.app.core.emit(WakeMaster{t.app.id()})
}

func (t *attempt) finish(attemptEnd) {
	t.close(attemptEnd{})
	t.app.fire(appMasterGone, Verdict{})
}

func (t *attempt) fail(end attemptEnd) {
	a := t.app
	t.close(end)
	a.core.emit(Notice{"attempt failed", t.id.String(), end.diagnostics})
	if why, final := a.chargeFailure(end); final {
		a.fire(appAborted, Verdict{State: protocol.AppFailed, Outcome: protocol.Failed, Diagnostics: why + " " + end.diagnostics})
		return
	}
	a.beginAttempt()
	a.discardNews()
	for _, k := range inOrder(a.containers) {
		if k.Master || k.state != containerRunning || !a.Submission.KeepContainers {
			k.fire(containerStop, containerEnd{exit.Aborted, "Its attempt has failed."})
		}
	}
	a.progress = 0
	a.fire(appMasterRetried, Verdict{})
}

// chargeFailure counts a failed attempt, and says whether and why it was the last.
func (a *app) chargeFailure(end attemptEnd) (why string, final bool) {
	s, now := &a.Submission, a.core.now
	if s.FailureWindow > 0 {
		a.Failures = slices.DeleteFunc(a.Failures, func(at time.Time) bool { return now.Sub(at) > s.FailureWindow })
	}
	if !end.blameless {
		a.Failures = append(a.Failures, now)
	}
	switch {
	case s.Unmanaged:
		return "The application's unmanaged master has failed.", true
	case s.MaxAttempts == 1 && !end.neverRan:
		// Whoever allows one attempt has a master that is unsafe to run twice.
		return "The application's only attempt has failed.", true
	case len(a.Failures) >= int(s.MaxAttempts):
		return fmt.Sprintf("The application has failed %d times, which is its limit (yarn.resourcemanager.am.max-attempts).", len(a.Failures)), true
	}
	return "", false
}

// masterEnded takes the end of the master's container.
func (t *attempt) masterEnded(status protocol.ContainerStatus, neverRan bool) {
	t.master = nil
	t.fire(attemptMasterGone, attemptEnd{
		diagnostics: fmt.Sprintf("The master of attempt %d ended with exit status %v before it unregistered.\n%s", t.id.Seq, status.Exit, status.Diagnostics),
		blameless:   status.Exit.Blameless(),
		neverRan:    neverRan,
	})
}

// MasterStarted reports that a [StartMaster] succeeded.
func (c *Core) MasterStarted(master id.Container) {
	if t := c.attemptOf(master.Attempt); t != nil {
		t.fire(attemptStarted, attemptEnd{})
	}
}

// Launching reports whether a [StartMaster] is still worth trying. It is not once
// the node has reported the container, even if its answer was lost.
func (c *Core) Launching(master id.Container) bool {
	t := c.attemptOf(master.Attempt)
	return t != nil && t.state == attemptLaunching && t.master.state == containerAcquired
}

// MasterNotStarted reports that a [StartMaster] was refused, or never answered.
func (c *Core) MasterNotStarted(master id.Container, cause error) {
	if !c.Launching(master) {
		return
	}
	t := c.attemptOf(master.Attempt)
	t.fire(attemptMasterGone, attemptEnd{
		diagnostics: fmt.Sprintf("The master of attempt %d could not be started on %v: %v", t.id.Seq, t.master.node.id, cause),
	})
}

// attemptOf returns the attempt if it is its application's current one and not over.
func (c *Core) attemptOf(attemptID id.Attempt) *attempt {
	if a := c.apps[attemptID.App]; a != nil && a.attempt.id == attemptID && !a.attempt.over() {
		return a.attempt
	}
	return nil
}

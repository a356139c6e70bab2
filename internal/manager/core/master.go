package core

import (
	"cmp"
	"errors"
	"math"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// RegisterMaster enrols an attempt's master. Until its first allocate it may
// register again, so that a lost answer costs nothing.
func (c *Core) RegisterMaster(attemptID id.Attempt, at protocol.Endpoint) (protocol.Enrolment, error) {
	t, err := c.callingAttempt(attemptID)
	if err != nil {
		return protocol.Enrolment{}, err
	}
	if err := cmp.Or(checkLength("the host", at.Host, maxTextBytes), checkLength("the tracking URL", at.TrackingURL, maxURLBytes)); err != nil {
		return protocol.Enrolment{}, err
	}
	a := t.app
	if !t.fire(attemptRegistered, attemptEnd{}) && (t.state != attemptRunning || t.lastCall >= 0) {
		// Java clients look for these words.
		return protocol.Enrolment{}, protocol.Refuse(protocol.ErrOutOfStep, "Application Master is already registered : %v", a.id())
	}
	t.report().Endpoint = at
	a.fire(appMasterRegistered, Verdict{})

	enrolment := protocol.Enrolment{
		Queue: a.Submission.Queue, Largest: c.sched.Largest(a.id()), ACLs: a.Submission.Master.ACLs, MemoryOnly: c.sched.MemoryOnly(),
	}
	a.inbox.inherited = nil
	for _, k := range inOrder(a.containers) {
		if k.ID.Attempt != t.id && k.state == containerRunning {
			enrolment.Inherited = append(enrolment.Inherited, k.placement())
		}
	}
	if t.report().Master.Epoch() < c.reign.Epoch {
		// The master may hold containers that this manager never heard of, on
		// nodes that are gone. Only it can write those off.
		for _, n := range c.departed {
			a.tellNodeChanged(n)
		}
		if c.shownCounts[protocol.NodeDecommissioning]+c.shownCounts[protocol.NodeDecommissioned] > 0 {
			for _, n := range c.nodes {
				if n.duty != dutyServing {
					a.tellNodeChanged(n)
				}
			}
		}
	}
	return enrolment, nil
}

// callingAttempt returns the attempt whose master is calling, and notes that it lives.
func (c *Core) callingAttempt(attemptID id.Attempt) (*attempt, error) {
	t := c.attemptOf(attemptID)
	if t == nil || t.state < attemptLaunching || t.app.state == appSubmitting {
		return nil, protocol.Refuse(protocol.ErrUnknownAttempt, "%v is not running: it has ended, or a later attempt has replaced it", attemptID)
	}
	t.heard()
	return t, nil
}

func (c *Core) registeredAttempt(attemptID id.Attempt) (*attempt, error) {
	t, err := c.callingAttempt(attemptID)
	if err == nil && t.state < attemptRunning {
		return t, protocol.Refuse(protocol.ErrNotRegistered, "the master of %v must register first, or again since the manager has restarted", attemptID)
	}
	return t, err
}

// Allocate takes a master's wishes, and answers with its news and with all that
// can be granted now. A refused call changes nothing.
func (c *Core) Allocate(attemptID id.Attempt, call protocol.Allocate) (protocol.Allocation, error) {
	t, err := c.registeredAttempt(attemptID)
	if errors.Is(err, protocol.ErrNotRegistered) {
		t.oldID = max(t.oldID, call.ResponseID)
	}
	if err != nil {
		return protocol.Allocation{}, err
	}
	if t.lastCall >= 0 && call.ResponseID == t.lastCall {
		return t.last, nil
	}
	if call.ResponseID != t.last.ResponseID {
		// Java clients parse the expected id out of these words.
		return protocol.Allocation{}, protocol.Refuse(protocol.ErrOutOfStep,
			"Invalid responseId in AllocateRequest from application attempt: %v, expect responseId to be %d, but get %d",
			attemptID, t.last.ResponseID, call.ResponseID)
	}
	a := t.app
	if err := a.checkCall(call); err != nil {
		return protocol.Allocation{}, err
	}
	if !a.decided() {
		if err := a.ask(call.Asks); err != nil {
			return protocol.Allocation{}, err
		}
		c.sched.Blacklist(a.id(), call.Blacklist, call.Unblacklist)
	}

	a.inbox.rung = true // this call takes the news, so nobody need be woken for it
	a.inbox.acknowledge()
	if !math.IsNaN(float64(call.Progress)) {
		a.progress = min(max(call.Progress, 0), 1)
	}
	t.report().Endpoint.TrackingURL = cmp.Or(call.TrackingURL, t.report().Endpoint.TrackingURL)
	for _, container := range call.Release {
		a.release(container)
	}
	for _, r := range call.Resize {
		a.resize(r)
	}
	c.schedule()

	t.last = protocol.Allocation{
		ResponseID:   protocol.NextResponseID(max(call.ResponseID, t.oldID)),
		Headroom:     c.sched.Headroom(a.id()),
		ClusterNodes: c.shownCounts[protocol.NodeRunning] + c.shownCounts[protocol.NodeDecommissioning],
		Priority:     *a.Submission.Priority,
	}
	t.lastCall, t.oldID = call.ResponseID, 0
	a.inbox.deliver(&t.last)
	return t.last, nil
}

func (a *app) checkCall(call protocol.Allocate) error {
	for _, container := range call.Release {
		if container.App() != a.id() {
			return protocol.Refuse(protocol.ErrBadRelease, "%v cannot release %v, which belongs to another application", a.id(), container)
		}
	}
	for _, place := range call.Blacklist {
		if place == resource.Anywhere {
			return protocol.Refuse(protocol.ErrBadRequest, "%q cannot be blacklisted: name hosts or racks", place)
		}
		if err := checkLength("a blacklisted name", place, maxTextBytes); err != nil {
			return err
		}
	}
	return checkLength("the tracking URL", call.TrackingURL, maxURLBytes)
}

// ask hands a master's asks to the scheduler, less the grants that the master
// could not know of when it counted. Otherwise each of those would be granted twice.
func (a *app) ask(asks []resource.Request) error {
	if len(asks) == 0 {
		return nil
	}
	unheard := map[resource.Request]int32{}
	for _, k := range a.inbox.granted {
		if k.state == containerGranted {
			unheard[resource.Request{Priority: k.Priority, ID: k.RequestID, Size: k.Size}]++
		}
	}
	rows := make([]resource.Request, len(asks))
	for i, ask := range asks {
		row, err := a.core.normalize(a.id(), ask)
		if err != nil {
			return err
		}
		if row.Place == resource.Anywhere {
			row.Count = max(row.Count-unheard[resource.Request{Priority: row.Priority, ID: row.ID, Size: row.Size}], 0)
		}
		rows[i] = row
	}
	return refuseAs(protocol.ErrBadRequest, a.core.sched.Ask(a.core.now, a.id(), rows))
}

func (c *Core) normalize(appID id.App, ask resource.Request) (resource.Request, error) {
	if err := cmp.Or(checkLength("a host or rack", ask.Place, maxTextBytes), checkLength("a node label", ask.Label, maxTextBytes)); err != nil {
		return ask, err
	}
	row, err := c.sched.Normalize(appID, ask)
	return row, refuseAs(protocol.ErrBadRequest, err)
}

func (a *app) release(container id.Container) {
	if k := a.containers[container]; k != nil {
		// Spark and MapReduce show these words, as they do Hadoop's.
		k.fire(containerStop, containerEnd{exit.Aborted, "Container released by application"})
		return
	}
	if a.core.nodeCounts[nodeExpected] > 0 && len(a.inbox.released) < maxEarlyReleases {
		if a.inbox.released == nil {
			a.inbox.released = map[id.Container]struct{}{}
		}
		a.inbox.released[container] = struct{}{}
	}
}

// HasNews reports whether a master should call Allocate now: for its news, or to be refused.
func (c *Core) HasNews(attemptID id.Attempt) bool {
	t := c.attemptOf(attemptID)
	return t == nil || t.state < attemptRunning || t.app.inbox.rung
}

// FinishMaster takes a master's verdict on its application. The master keeps its
// containers until it exits, so that it can stop them in its own way.
func (c *Core) FinishMaster(attemptID id.Attempt, farewell protocol.Farewell) error {
	if a := c.apps[attemptID.App]; a != nil && a.FinishedBy(attemptID) {
		a.saveUnlessDurable()
		return nil
	}
	t, err := c.registeredAttempt(attemptID)
	if err != nil {
		return err
	}
	// A number that Java does not know would spoil every listing that held it.
	if farewell.Outcome > protocol.Ended {
		return protocol.Refuse(protocol.ErrInvalid, "there is no final status %d", farewell.Outcome)
	}
	// A verdict is worth more than a link, so a bad link does not refuse it.
	// The registered one is about to lead nowhere.
	if t.report().Endpoint.TrackingURL = ""; len(farewell.TrackingURL) <= maxURLBytes {
		t.report().Endpoint.TrackingURL = farewell.TrackingURL
	}
	t.report().Diagnostics = protocol.Clip(farewell.Diagnostics, maxAttemptDiagnosticsBytes)
	t.fire(attemptUnregistered, attemptEnd{})
	t.app.fire(appMasterUnregistered, Verdict{State: protocol.AppFinished, Outcome: farewell.Outcome, Diagnostics: farewell.Diagnostics})
	if t.app.Submission.Unmanaged {
		t.fire(attemptMasterGone, attemptEnd{})
	}
	return nil
}

// refuseAs turns the scheduler's error, if there is one, into a refusal.
func refuseAs(cause protocol.Cause, err error) error {
	if err == nil {
		return nil
	}
	return &protocol.Refusal{Cause: cause, Message: err.Error()}
}

package core

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// Kill ends an application. Killing one that has ended changes nothing.
func (c *Core) Kill(user scheduler.User, appID id.App, message string) error {
	a, err := c.appFor(user, appID)
	if err != nil {
		return err
	}
	why := strings.TrimSpace(fmt.Sprintf("The application was killed by user %s. %s", user.Name, message))
	if !a.fire(appAborted, Verdict{State: protocol.AppKilled, Outcome: protocol.Killed, Diagnostics: why}) {
		a.saveUnlessDurable()
	}
	return nil
}

// FailAttempt ends an attempt as if its master had failed.
func (c *Core) FailAttempt(user scheduler.User, attemptID id.Attempt) error {
	a, err := c.appFor(user, attemptID.App)
	if err != nil {
		return err
	}
	if attemptID.Seq < 1 || attemptID.Seq > a.attempt.id.Seq {
		return UnknownAttempt(attemptID)
	}
	if t := c.attemptOf(attemptID); t != nil && !a.decided() {
		t.fire(attemptMasterGone, attemptEnd{diagnostics: fmt.Sprintf("Attempt %d was failed by user %s.", t.id.Seq, user.Name)})
	}
	return nil
}

// Move puts an application, with all that it holds, in another queue.
func (c *Core) Move(user scheduler.User, appID id.App, queue string) error {
	a, err := c.undecidedAppFor(user, appID)
	if err != nil {
		return err
	}
	if err := checkLength("the queue's name", queue, maxTextBytes); err != nil {
		return err
	}
	if _, exists := c.sched.Queue(queue); exists && !c.isAdmin(user) && !c.sched.MaySubmit(user, queue) {
		return protocol.Refuse(protocol.ErrDenied, "user %s may not submit to queue %s", user.Name, queue)
	}
	path, err := c.sched.Move(appID, queue)
	if err != nil {
		return refuseAs(protocol.ErrInvalid, err)
	}
	a.Submission.Queue = path
	a.save()
	return nil
}

// SetPriority changes an application's priority, and returns what the cluster's ceiling left of it.
func (c *Core) SetPriority(user scheduler.User, appID id.App, priority int32) (int32, error) {
	a, err := c.undecidedAppFor(user, appID)
	if err != nil {
		return 0, err
	}
	if priority, err = c.sched.SetPriority(appID, priority); err != nil {
		return 0, refuseAs(protocol.ErrInvalid, err)
	}
	a.Submission.Priority = &priority
	a.save()
	return priority, nil
}

// SetExpiry changes when an application is killed, and returns what its queue's
// maximum lifetime left of that.
func (c *Core) SetExpiry(user scheduler.User, appID id.App, at time.Time) (time.Time, error) {
	a, err := c.undecidedAppFor(user, appID)
	if err != nil {
		return time.Time{}, err
	}
	if !at.After(c.now) {
		return time.Time{}, protocol.Refuse(protocol.ErrInvalid, "the new end of the lifetime, %v, has passed: kill the application to end it now", at.Format(time.RFC3339))
	}
	if queue, _ := c.sched.Queue(a.Submission.Queue); queue.MaxLifetime > 0 && at.Sub(a.Submitted) > queue.MaxLifetime {
		at = a.Submitted.Add(queue.MaxLifetime)
	}
	a.Expires = at
	c.timers.arm(&a.lifetime, at, a.outlive)
	a.save()
	return at, nil
}

// Signal has a container's node send it a signal.
func (c *Core) Signal(user scheduler.User, s protocol.ContainerSignal) error {
	a, err := c.appFor(user, s.ID.App())
	if err := cmp.Or(err, s.Signal.Check()); err != nil {
		return err
	}
	k := a.containers[s.ID]
	if k == nil {
		return UnknownContainer(s.ID)
	}
	return k.node.signal(s)
}

// Reconfigure replaces the scheduler's configuration, or changes nothing.
func (c *Core) Reconfigure(config scheduler.Config) error { return c.sched.Configure(config) }

// CheckAdmin refuses a user who may not administer the cluster.
func (c *Core) CheckAdmin(user scheduler.User) error {
	if !c.isAdmin(user) {
		return protocol.Refuse(protocol.ErrDenied, "user %s is not an administrator of this cluster (yarn.admin.acl)", user.Name)
	}
	return nil
}

func (c *Core) isAdmin(user scheduler.User) bool { return c.config.Admins.Allows(user) }

// appFor returns an application that the user may change.
func (c *Core) appFor(user scheduler.User, appID id.App) (*app, error) {
	a := c.apps[appID]
	switch {
	case a == nil:
		return nil, UnknownApp(appID)
	case !c.config.EnforceACLs, user.Name == a.User.Name, c.isAdmin(user),
		scheduler.ParseACL(a.Submission.Master.ACLs.Modify).Allows(user), c.sched.MayAdminister(user, a.Submission.Queue):
		return a, nil
	}
	return nil, protocol.Refuse(protocol.ErrDenied,
		"user %s may not change %v: only its owner, its modify ACL and the administrators of its queue may", user.Name, appID)
}

func (c *Core) undecidedAppFor(user scheduler.User, appID id.App) (*app, error) {
	a, err := c.appFor(user, appID)
	if err == nil && a.decided() {
		return nil, AlreadyEnded(appID)
	}
	return a, err
}

// UnknownApp is the refusal for an application that the manager does not have.
func UnknownApp(appID id.App) error {
	return protocol.Refuse(protocol.ErrUnknownApp, "%v was never submitted here, or ended so long ago that it is no longer kept", appID)
}

// UnknownAttempt is the refusal for an attempt that its application does not have.
func UnknownAttempt(attemptID id.Attempt) error {
	return protocol.Refuse(protocol.ErrUnknownAttempt, "%v has not begun, or is not among the last %d of its application", attemptID, keptAttempts)
}

// UnknownContainer is the refusal for a container that the manager does not have.
func UnknownContainer(container id.Container) error {
	return protocol.Refuse(protocol.ErrUnknownContainer, "%v was never granted, or has ended and is not among those that are remembered", container)
}

// AlreadyEnded is the refusal to change an application that has ended.
func AlreadyEnded(appID id.App) error {
	return protocol.Refuse(protocol.ErrInvalid, "%v has already ended", appID)
}

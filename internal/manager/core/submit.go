package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// NewApp issues an application id, and says how large a container may be.
func (c *Core) NewApp() (id.App, resource.Vector) {
	c.lastApp++
	return id.App{Cluster: c.reign.Cluster, Seq: c.lastApp}, c.sched.Largest(id.App{})
}

// Submit admits an application. The same user may repeat a submission, which
// then only waits for the first. The core has forgotten retired applications, so
// the driver must keep their ids from being submitted again.
func (c *Core) Submit(user scheduler.User, s protocol.Submission) error {
	if a := c.apps[s.ID]; a != nil {
		a.saveUnlessDurable()
		return a.CheckRepeat(user)
	}
	s, err := c.tidy(s)
	if err := cmp.Or(err, c.checkSubmitter(user)); err != nil {
		return err
	}
	record := Record{Submission: s, User: user, Submitted: c.now}
	admission, err := c.sched.Submit(c.now, record.admissionRequest())
	if err != nil {
		return refuseAs(protocol.ErrInvalid, err)
	}
	for i, ask := range s.MasterAsks {
		if s.MasterAsks[i], err = c.normalize(s.ID, ask); err != nil {
			c.sched.End(s.ID)
			return protocol.Refuse(protocol.ErrBadRequest, "the container of the application's master: %v", err)
		}
	}

	a := c.addApp(record, appSubmitting, protocol.AppNewSaving)
	a.admit(admission)
	a.Submission.Lifetime, a.Submission.MaxWait = admission.Lifetime, admission.MaxWait
	if admission.Lifetime > 0 {
		a.Expires = c.now.Add(admission.Lifetime)
	}
	a.armDeadlines()
	// Asking for the master now lets one save hold both the submission and the grant.
	a.beginAttempt()
	return nil
}

// Knows reports whether an application has been submitted, and not yet retired.
func (c *Core) Knows(appID id.App) bool { return c.apps[appID] != nil }

func (c *Core) checkSubmitter(user scheduler.User) error {
	if limit := c.config.MaxUserApps; limit > 0 && c.userApps[user.Name] >= limit {
		return protocol.Refuse(protocol.ErrInvalid, "user %s has %d unfinished applications, which is the limit "+
			"(bobbin.resourcemanager.max-applications-per-user): try again when one has ended", user.Name, c.userApps[user.Name])
	}
	if len(user.Groups) > maxGroups {
		return protocol.Refuse(protocol.ErrInvalid, "user %s is in %d groups, but at most %d are allowed", user.Name, len(user.Groups), maxGroups)
	}
	for _, name := range append([]string{user.Name}, user.Groups...) {
		if err := checkLength("the name of the user, or of one of their groups,", name, maxLabelBytes); err != nil {
			return err
		}
	}
	return nil
}

// CheckRepeat says whether a second submission of this application is a repeat
// of the first, and not somebody else's.
func (r *Record) CheckRepeat(user scheduler.User) error {
	if user.Name != r.User.Name {
		return protocol.Refuse(protocol.ErrInvalid, "%v was already submitted by another user: ask for a new application id", r.Submission.ID)
	}
	return nil
}

func (r *Record) admissionRequest() scheduler.Submission {
	s := &r.Submission
	return scheduler.Submission{
		ID: s.ID, User: r.User, Name: s.Name, Tags: s.Tags, Queue: s.Queue,
		Priority: s.Priority, Label: s.Label, NativeOnly: s.NativeOnly, Lifetime: s.Lifetime, MaxWait: s.MaxWait,
	}
}

func (a *app) admit(admission scheduler.Admission) {
	a.Submission.Queue, a.Submission.Priority = admission.Queue, &admission.Priority
}

// tidy checks a submission against the limits, and fills in its defaults.
func (c *Core) tidy(s protocol.Submission) (protocol.Submission, error) {
	if s.ID.Cluster <= 0 || s.ID.Seq <= 0 {
		return s, protocol.Refuse(protocol.ErrInvalid, "the submission has no application id: ask for a new application first")
	}
	if n := launchBytes(s.Master); n > maxLaunchBytes {
		return s, protocol.Refuse(protocol.ErrInvalid,
			"the master's command, environment, file list and tokens take %d bytes, but at most %d are allowed: ship large data as a file", n, maxLaunchBytes)
	}
	if err := cmp.Or(
		checkLength("the application's name", s.Name, maxNameBytes),
		checkLength("the queue's name", s.Queue, maxTextBytes),
		checkLength("the node label", s.Label, maxTextBytes),
		checkLength("the view ACL", s.Master.ACLs.View, maxACLBytes),
		checkLength("the modify ACL", s.Master.ACLs.Modify, maxACLBytes),
	); err != nil {
		return s, err
	}
	if len(s.Type) > maxTypeBytes {
		s.Type = strings.ToValidUTF8(s.Type[:maxTypeBytes], "")
	}
	if s.MaxAttempts <= 0 {
		s.MaxAttempts = c.config.MaxAttempts
	}
	s.MaxAttempts = min(s.MaxAttempts, c.config.GlobalMaxAttempts)

	var err error
	if s.Tags, err = tidyTags(s.Tags); err != nil {
		return s, err
	}
	if s.Unmanaged {
		s.Master, s.MasterAsks = protocol.Launch{ACLs: s.Master.ACLs}, nil
		return s, nil
	}
	if len(s.Master.Command) == 0 {
		return s, protocol.Refuse(protocol.ErrInvalid, "the submission has no command for its master: give one, or mark the master as unmanaged")
	}
	s.MasterAsks, err = tidyMasterAsks(s.MasterAsks, s.Label)
	return s, err
}

// tidyTags lowers the tags' case, as Hadoop does and as Livy relies on.
func tidyTags(tags []string) ([]string, error) {
	if len(tags) > maxTags {
		return nil, protocol.Refuse(protocol.ErrInvalid, "the application has %d tags, but at most %d are allowed", len(tags), maxTags)
	}
	var tidy []string
	for _, tag := range tags {
		if err := checkLength("a tag", tag, maxTagBytes); err != nil {
			return nil, err
		}
		if strings.ContainsFunc(tag, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) }) {
			return nil, protocol.Refuse(protocol.ErrInvalid, "the tag %q is not printable ASCII", tag)
		}
		tidy = append(tidy, strings.ToLower(tag))
	}
	slices.Sort(tidy)
	return slices.Compact(tidy), nil
}

// tidyMasterAsks returns rows for one container, with the row for anywhere first.
func tidyMasterAsks(asks []resource.Request, appLabel string) ([]resource.Request, error) {
	i := slices.IndexFunc(asks, func(r resource.Request) bool { return r.Place == resource.Anywhere })
	switch {
	case i < 0:
		return nil, protocol.Refuse(protocol.ErrBadRequest, "the submission gives no size for its master's container")
	case len(asks) > maxMasterAsks:
		return nil, protocol.Refuse(protocol.ErrBadRequest, "the master's container is asked for in %d places, but at most %d are allowed", len(asks), maxMasterAsks)
	}
	row := func(r resource.Request) resource.Request {
		return resource.Request{ID: -1, Size: asks[i].Size, Place: r.Place, Count: 1, Strict: r.Strict}
	}
	rows := []resource.Request{row(asks[i])}
	rows[0].Label = cmp.Or(asks[i].Label, appLabel)
	for _, r := range asks {
		if r.Place != resource.Anywhere {
			rows = append(rows, row(r))
		}
	}
	return rows, nil
}

func (a *app) armDeadlines() {
	if !a.Expires.IsZero() {
		a.core.timers.arm(&a.lifetime, a.Expires, a.outlive)
	}
	// After a restart there is no telling whether a launched application has had a worker.
	if a.Submission.MaxWait > 0 && a.Launched.IsZero() {
		a.core.timers.arm(&a.patience, a.Submitted.Add(a.Submission.MaxWait), a.losePatience)
	}
}

func (a *app) outlive() {
	a.fire(appAborted, Verdict{State: protocol.AppKilled, Outcome: protocol.Killed, Diagnostics: fmt.Sprintf(
		"The application was killed at the end of its lifetime of %v.", a.Expires.Sub(a.Submitted))})
}

// losePatience ends an application that still waits for its master, or for its
// first other container.
func (a *app) losePatience() {
	if reason := a.core.sched.Why(a.core.now, a.id()); reason.Kind != scheduler.NotWaiting {
		a.fire(appAborted, Verdict{State: protocol.AppFailed, Outcome: protocol.Failed, Diagnostics: fmt.Sprintf(
			"The application had not started after its maximum wait of %v. %s", a.Submission.MaxWait, reason.Short())})
	}
}

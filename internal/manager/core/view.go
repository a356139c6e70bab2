package core

import (
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// SeesAll reports whether a user may look at every application.
func (c Config) SeesAll(user scheduler.User) bool { return !c.EnforceACLs || c.Admins.Allows(user) }

// CheckView refuses a user who may not see an application's details and logs.
func (c *Core) CheckView(user scheduler.User, r *Record) error {
	s := &r.Submission
	if c.config.SeesAll(user) || user.Name == r.User.Name || scheduler.ParseACL(s.Master.ACLs.View).Allows(user) || c.sched.MayAdminister(user, s.Queue) {
		return nil
	}
	return protocol.Refuse(protocol.ErrDenied,
		"user %s may not look at %v: only its owner, its view ACL and the administrators of its queue may", user.Name, s.ID)
}

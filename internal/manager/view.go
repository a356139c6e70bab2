package manager

import (
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// CheckView refuses a user who may not see an application's details and logs.
// Of one that is no longer kept, only administrators may see what is left.
func (m *Manager) CheckView(name string, app id.App) error {
	user := m.settings.groups.user(name)
	if !m.settings.core.EnforceACLs || m.isAdmin(user) {
		return nil
	}
	record, err := m.record(app)
	if err != nil {
		return err
	}
	return m.do(func(c *core.Core) error { return c.CheckView(user, &record) })
}

// ShownTo returns what a user may see of a report. As in Hadoop, everybody may
// know that an application exists, whose it is, and how it stands.
func (m *Manager) ShownTo(name string, r protocol.AppReport) protocol.AppReport {
	if name == r.User || r.ID == (id.App{}) || m.CheckView(name, r.ID) == nil {
		return r
	}
	r.Diagnostics, r.Attempt, r.Usage = "N/A", protocol.AttemptReport{ID: r.Attempt.ID}, protocol.AppUsage{}
	return r
}

// warnOfOpenQueues tells of Hadoop's default, which makes ACLs pointless.
func (m *Manager) warnOfOpenQueues() {
	open, _ := ask(m, func(c *core.Core) bool {
		_, administer := c.QueueRights(scheduler.User{}, "root")
		return administer
	})
	if open && m.settings.Access.ManyUsers() {
		m.log.Warn("every user may read and kill every application: set the root queue's acl_administer_queue, or aclAdministerApps, to a single space")
	}
}

package core

import "github.com/bobbin-cluster/bobbin/internal/scheduler"

// SetAdmins replaces the cluster's administrators.
func (c *Core) SetAdmins(admins scheduler.ACL) { c.config.Admins = admins }

package manager

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// live holds the settings that a refresh replaces, each as a whole. They outlast a reign.
type live struct {
	admins   atomic.Pointer[scheduler.ACL]
	gateways atomic.Pointer[gateways]
	sizes    atomic.Pointer[nodeSizes]
}

// serveRefreshes adds the calls of operators about users and the sizes of nodes.
func (m *Manager) serveRefreshes(s *ipc.Server) {
	rpc.RefreshAdminAcls.Handle(s, refresh[yarnpb.RefreshAdminAclsRequest, yarnpb.RefreshAdminAclsResponse](m, "administrators", m.refreshAdmins))
	rpc.RefreshSuperUserGroupsConfiguration.Handle(s,
		refresh[yarnpb.RefreshSuperUserGroupsConfigurationRequest, yarnpb.RefreshSuperUserGroupsConfigurationResponse](m, "proxy users", m.refreshGateways))
	rpc.RefreshUserToGroupsMappings.Handle(s,
		refresh[yarnpb.RefreshUserToGroupsMappingsRequest, yarnpb.RefreshUserToGroupsMappingsResponse](m, "groups", m.refreshGroups))
	rpc.RefreshNodesResources.Handle(s, refresh[yarnpb.RefreshNodesResourcesRequest, yarnpb.RefreshNodesResourcesResponse](m, "nodes' sizes", m.refreshNodeSizes))
	rpc.UpdateNodeResource.Handle(s, m.updateNodeResource)
	rpc.GetGroupsForUser.Handle(s, m.getGroupsForUser)
	rpc.RefreshServiceAcls.Handle(s, func(context.Context, ipc.Caller, *yarnpb.RefreshServiceAclsRequest) (*yarnpb.RefreshServiceAclsResponse, error) {
		return nil, protocol.Refuse(protocol.ErrInvalid, "Bobbin does not read hadoop-policy.xml: limit users with tokens, queue ACLs and yarn.admin.acl")
	})
}

// refresh returns a handler that puts one part of the files in force as they now are, or changes nothing.
func refresh[Req, Resp any](m *Manager, part string, apply func(*conf.Config) error) func(context.Context, ipc.Caller, *Req) (*Resp, error) {
	return func(_ context.Context, caller ipc.Caller, _ *Req) (*Resp, error) {
		if err := m.checkAdmin(caller); err != nil {
			return nil, err
		}
		m.refreshing.Lock()
		defer m.refreshing.Unlock()
		files, err := m.settings.Reload()
		if err == nil {
			err = apply(files)
		}
		switch {
		case errors.Is(err, protocol.ErrStandby):
			return nil, err
		case err != nil:
			return nil, protocol.Refuse(protocol.ErrInvalid, "the %s stay as they were: %v", part, err)
		}
		m.log.Info(part+" refreshed", "user", caller.User)
		return new(Resp), nil
	}
}

func (m *Manager) isAdmin(user scheduler.User) bool {
	return m.settings.live.admins.Load().Allows(user)
}

func (m *Manager) checkAdmin(caller ipc.Caller) error {
	user, err := m.userOf(caller)
	if err != nil {
		return err
	}
	return m.do(func(c *core.Core) error { return c.CheckAdmin(user) })
}

func (m *Manager) refreshAdmins(files *conf.Config) error {
	r := files.Reader()
	admins := readAdmins(r, m.settings.Access)
	if err := r.Err(); err != nil {
		return err
	}
	return m.setAdmins(admins)
}

func (m *Manager) setAdmins(admins scheduler.ACL) error {
	return m.do(func(c *core.Core) error {
		c.SetAdmins(admins)
		m.settings.live.admins.Store(&admins)
		return nil
	})
}

func (m *Manager) refreshGateways(files *conf.Config) error {
	r := files.Reader()
	all := readGateways(files, r)
	if r.Err() == nil {
		m.settings.live.gateways.Store(&all)
	}
	return r.Err()
}

func (m *Manager) refreshGroups(files *conf.Config) error {
	r := files.Reader()
	fresh := loadGroups(r)
	if r.Err() == nil {
		m.settings.groups.replace(fresh)
	}
	return r.Err()
}

// catchUp begins a reign. Refreshes went to the manager that was active, so one that
// takes over reads its own files again, or a dismissed administrator would be back.
func (m *Manager) catchUp() error {
	if err := m.setAdmins(*m.settings.live.admins.Load()); err != nil || !m.term.Failover {
		return err
	}
	files, err := m.settings.Reload()
	if err == nil {
		err = errors.Join(m.refreshAdmins(files), m.refreshGateways(files), m.refreshGroups(files), m.refreshNodeSizes(files))
	}
	if err != nil {
		m.log.Error("some administrators, proxy users, groups or nodes' sizes stay as this manager last read them; mend the files and refresh with rmadmin", "error", err)
	}
	return nil
}

func (m *Manager) getGroupsForUser(_ context.Context, caller ipc.Caller, req *yarnpb.GetGroupsForUserRequest) (*yarnpb.GetGroupsForUserResponse, error) {
	if err := m.checkAdmin(caller); err != nil && req.GetUser() != caller.User {
		return nil, err
	}
	user, err := m.userOf(ipc.Caller{User: req.GetUser()})
	return &yarnpb.GetGroupsForUserResponse{Groups: user.Groups}, err
}

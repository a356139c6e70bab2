package manager

import (
	"cmp"
	"context"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// serveStore adds the calls of `bobbin store`.
func (m *Manager) serveStore(s *ipc.Server) {
	forAdmins(m, s, rpc.ListMembers, m.listMembers)
	forAdmins(m, s, rpc.TakeSnapshot, m.takeSnapshot)
	forAdmins(m, s, rpc.ReadSnapshot, m.readSnapshot)
	forAdmins(m, s, rpc.AddMember, func(ctx context.Context, req *bobbinpb.MemberRequest) (*bobbinpb.MemberResponse, error) {
		return &bobbinpb.MemberResponse{}, m.term.Add(ctx, store.Peer{Name: req.GetName(), Address: req.GetAddress()})
	})
	forAdmins(m, s, rpc.RemoveMember, func(ctx context.Context, req *bobbinpb.MemberRequest) (*bobbinpb.MemberResponse, error) {
		return &bobbinpb.MemberResponse{}, m.term.Remove(ctx, req.GetName())
	})
	forAdmins(m, s, rpc.HandOver, func(ctx context.Context, req *bobbinpb.MemberRequest) (*bobbinpb.MemberResponse, error) {
		return &bobbinpb.MemberResponse{}, m.term.HandOver(ctx, req.GetName())
	})
}

// forAdmins serves a call that only an administrator may make. A token is not
// enough, whoever it is for: a snapshot holds every key and credential.
func forAdmins[Req, Resp any](m *Manager, s *ipc.Server, method ipc.Method[Req, Resp], handle func(context.Context, *Req) (*Resp, error)) {
	method.Handle(s, func(ctx context.Context, caller ipc.Caller, req *Req) (*Resp, error) {
		if !caller.Member && method.Name != rpc.ListMembers.Name {
			return nil, protocol.Refuse(protocol.ErrDenied, "only the daemons' own account may work on the store, and without a token")
		}
		user, err := m.userOf(caller)
		if err != nil {
			return nil, err
		}
		if err := m.do(func(c *core.Core) error { return c.CheckAdmin(user) }); err != nil {
			return nil, err
		}
		answer, err := handle(ctx, req)
		if err != nil {
			return nil, cmp.Or(m.term.Hold(), protocol.Refuse(protocol.ErrInvalid, "%v", err))
		}
		return answer, nil
	})
}

func (m *Manager) listMembers(context.Context, *bobbinpb.ListMembersRequest) (*bobbinpb.MembersResponse, error) {
	return &bobbinpb.MembersResponse{Members: wire.Each(m.term.Members(), func(m store.Member) *bobbinpb.Member {
		return &bobbinpb.Member{Name: m.Name, Address: m.Address, Active: m.Leads, Votes: m.Votes, Answers: m.Answers, Behind: m.Behind}
	})}, nil
}

func (m *Manager) takeSnapshot(ctx context.Context, _ *bobbinpb.TakeSnapshotRequest) (*bobbinpb.TakeSnapshotResponse, error) {
	id, sizeBytes, err := m.term.TakeSnapshot(ctx)
	return &bobbinpb.TakeSnapshotResponse{Id: id, SizeBytes: sizeBytes}, err
}

func (m *Manager) readSnapshot(_ context.Context, req *bobbinpb.ReadSnapshotRequest) (*bobbinpb.ReadSnapshotResponse, error) {
	const partBytes = 1 << 20
	part := make([]byte, partBytes)
	n, err := m.term.ReadSnapshot(req.GetId(), req.GetOffset(), part)
	return &bobbinpb.ReadSnapshotResponse{Data: part[:n]}, err
}

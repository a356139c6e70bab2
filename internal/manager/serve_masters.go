package manager

import (
	"context"
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// serveMasters adds the calls of applications' masters.
func (m *Manager) serveMasters(s *ipc.Server) {
	rpc.RegisterApplicationMaster.Handle(s, asMaster(m.registerApplicationMaster))
	rpc.FinishApplicationMaster.Handle(s, asMaster(m.finishApplicationMaster))
	rpc.AwaitNews.Handle(s, asMaster(m.awaitNews))
	rpc.AllocateGangs.Handle(s, m.allocate)
	rpc.Allocate.Handle(s, func(ctx context.Context, caller ipc.Caller, req *yarnpb.AllocateRequest) (*yarnpb.AllocateResponse, error) {
		return m.allocate(ctx, caller, &bobbinpb.AllocateGangsRequest{Allocate: req})
	})
}

// asMaster hands a call the attempt that the caller's token names. No message
// in this protocol says who sends it.
func asMaster[Req, Resp any](handle func(context.Context, id.Attempt, *Req) (*Resp, error)) func(context.Context, ipc.Caller, *Req) (*Resp, error) {
	return func(ctx context.Context, caller ipc.Caller, req *Req) (*Resp, error) {
		attempt, err := token.ParseMaster(caller.Token)
		if err != nil {
			return nil, err
		}
		return handle(ctx, attempt, req)
	}
}

func (m *Manager) registerApplicationMaster(_ context.Context, attempt id.Attempt, req *yarnpb.RegisterApplicationMasterRequest) (*yarnpb.RegisterApplicationMasterResponse, error) {
	var enrolment protocol.Enrolment
	if err := m.do(func(c *core.Core) (err error) {
		enrolment, err = c.RegisterMaster(attempt, wire.DecodeEndpoint(req))
		return err
	}); err != nil {
		return nil, err
	}
	answer := m.codec.EncodeEnrolment(enrolment, m.writeGrantToken)
	answer.NmTokensFromPreviousAttempts = m.nodeTokens(attempt, enrolment.Inherited)
	return answer, nil
}

func (m *Manager) allocate(_ context.Context, caller ipc.Caller, req *bobbinpb.AllocateGangsRequest) (*yarnpb.AllocateResponse, error) {
	attempt, err := token.ParseMaster(caller.Token)
	if err != nil {
		return nil, err
	}
	call, err := m.codec.DecodeAllocate(req.GetAllocate(), req.GetGangAsks())
	if err != nil {
		return nil, err
	}
	var allocation protocol.Allocation
	if err := m.do(func(c *core.Core) (err error) {
		allocation, err = c.Allocate(attempt, call)
		return err
	}); err != nil {
		return nil, err
	}
	answer := m.codec.EncodeAllocation(allocation, m.writeGrantToken)
	answer.NmTokens = append(m.nodeTokens(attempt, allocation.Granted), m.nodeTokens(attempt, allocation.Inherited)...)
	m.renewTokens(caller, attempt, call.ResponseID, answer)
	return answer, nil
}

func (m *Manager) writeGrantToken(w *field.Writer, grant *protocol.Grant) {
	m.keys.Container.WriteGrant(w, m.codec, grant)
}

// nodeTokens returns the tokens with which an attempt calls the placements' nodes.
func (m *Manager) nodeTokens(attempt id.Attempt, placements []protocol.Placement) [][]byte {
	return wire.EncodeNodeTokens(placements, func(w *field.Writer, grant *protocol.Grant) {
		m.keys.Node.WriteNode(w, token.NodeAccess{Attempt: attempt, Node: grant.Node, User: grant.User})
	})
}

func (m *Manager) awaitNews(ctx context.Context, attempt id.Attempt, req *bobbinpb.AwaitRequest) (*bobbinpb.AwaitResponse, error) {
	ready, err := await(ctx, m, m.masterBells, attempt.App, req.GetWaitMs(), func(c *core.Core) bool { return c.HasNews(attempt) })
	return &bobbinpb.AwaitResponse{Ready: &ready}, err
}

func (m *Manager) finishApplicationMaster(ctx context.Context, attempt id.Attempt, req *yarnpb.FinishApplicationMasterRequest) (*yarnpb.FinishApplicationMasterResponse, error) {
	err := m.durably(ctx, func(c *core.Core) error { return c.FinishMaster(attempt, wire.DecodeFarewell(req)) })
	if errors.Is(err, protocol.ErrUnknownAttempt) {
		// The answer to an earlier call may have been lost, and the application retired since.
		if record, _ := m.retired(attempt.App); record.FinishedBy(attempt) {
			err = nil
		}
	}
	if _, refused := errors.AsType[*protocol.Refusal](err); refused {
		return nil, err
	}
	// A master that hears "not yet" calls again, where an error from a full disk would end it.
	return &yarnpb.FinishApplicationMasterResponse{IsUnregistered: new(err == nil)}, nil
}

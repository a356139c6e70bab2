package manager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// serveClients adds the calls with which clients start and steer applications.
func (m *Manager) serveClients(s *ipc.Server) {
	rpc.GetNewApplication.Handle(s, m.getNewApplication)
	rpc.SubmitApplication.Handle(s, m.submitApplication)
	rpc.ForceKillApplication.Handle(s, m.forceKillApplication)
	rpc.FailApplicationAttempt.Handle(s, m.failApplicationAttempt)
	rpc.MoveApplicationAcrossQueues.Handle(s, m.moveApplicationAcrossQueues)
	rpc.UpdateApplicationPriority.Handle(s, m.updateApplicationPriority)
	rpc.UpdateApplicationTimeouts.Handle(s, m.updateApplicationTimeouts)
	rpc.SignalToContainer.Handle(s, m.signalToContainer)
}

const maxUserBytes = 255 // it names a folder on every node

func (m *Manager) userOf(caller ipc.Caller) (scheduler.User, error) {
	if caller.User == "" || len(caller.User) > maxUserBytes {
		return scheduler.User{}, protocol.Refuse(protocol.ErrDenied, "this call needs a user name, of at most %d bytes", maxUserBytes)
	}
	return m.settings.groups.user(caller.User), nil
}

// as runs a durable step on the caller's behalf. Its change holds even if the store fails.
func (m *Manager) as(ctx context.Context, caller ipc.Caller, input func(*core.Core, scheduler.User) error) error {
	user, err := m.userOf(caller)
	if err != nil {
		return err
	}
	saving, err := m.step(func(c *core.Core) error { return input(c, user) })
	if err != nil {
		return err
	}
	if err := saving.wait(ctx); err != nil {
		return fmt.Errorf("the change is in force, but a restart would undo it until it can be stored: %w", err)
	}
	return nil
}

// ifRetired replaces the core's "no such application" with answer, if the
// application is unknown there only because it is in the history.
func (m *Manager) ifRetired(app id.App, err, answer error) error {
	if !errors.Is(err, protocol.ErrUnknownApp) {
		return err
	}
	if _, err := m.retired(app); err != nil {
		return err
	}
	return answer
}

func (m *Manager) getNewApplication(context.Context, ipc.Caller, *yarnpb.GetNewApplicationRequest) (*yarnpb.GetNewApplicationResponse, error) {
	app, largest, err := m.NewApp()
	return &yarnpb.GetNewApplicationResponse{ApplicationId: wire.EncodeApp(app), MaximumCapability: m.codec.EncodeResource(largest)}, err
}

func (m *Manager) submitApplication(ctx context.Context, caller ipc.Caller, req *yarnpb.SubmitApplicationRequest) (*yarnpb.SubmitApplicationResponse, error) {
	s, err := m.codec.DecodeSubmission(req.GetApplicationSubmissionContext())
	if err != nil {
		return nil, err
	}
	return &yarnpb.SubmitApplicationResponse{}, m.Submit(ctx, caller, s)
}

func (m *Manager) forceKillApplication(ctx context.Context, caller ipc.Caller, req *yarnpb.KillApplicationRequest) (*yarnpb.KillApplicationResponse, error) {
	return &yarnpb.KillApplicationResponse{IsKillCompleted: new(true)}, m.Kill(ctx, caller, wire.DecodeApp(req.GetApplicationId()), req.GetDiagnostics())
}

func (m *Manager) failApplicationAttempt(ctx context.Context, caller ipc.Caller, req *yarnpb.FailApplicationAttemptRequest) (*yarnpb.FailApplicationAttemptResponse, error) {
	attempt := wire.DecodeAttempt(req.GetApplicationAttemptId())
	err := m.as(ctx, caller, func(c *core.Core, user scheduler.User) error { return c.FailAttempt(user, attempt) })
	return &yarnpb.FailApplicationAttemptResponse{}, m.ifRetired(attempt.App, err, nil)
}

func (m *Manager) moveApplicationAcrossQueues(ctx context.Context, caller ipc.Caller, req *yarnpb.MoveApplicationAcrossQueuesRequest) (*yarnpb.MoveApplicationAcrossQueuesResponse, error) {
	return &yarnpb.MoveApplicationAcrossQueuesResponse{}, m.Move(ctx, caller, wire.DecodeApp(req.GetApplicationId()), req.GetTargetQueue())
}

func (m *Manager) updateApplicationPriority(ctx context.Context, caller ipc.Caller, req *yarnpb.UpdateApplicationPriorityRequest) (*yarnpb.UpdateApplicationPriorityResponse, error) {
	priority, err := m.SetPriority(ctx, caller, wire.DecodeApp(req.GetApplicationId()), req.GetApplicationPriority().GetPriority())
	return &yarnpb.UpdateApplicationPriorityResponse{ApplicationPriority: wire.EncodePriority(priority)}, err
}

func (m *Manager) updateApplicationTimeouts(ctx context.Context, caller ipc.Caller, req *yarnpb.UpdateApplicationTimeoutsRequest) (*yarnpb.UpdateApplicationTimeoutsResponse, error) {
	app, timeouts := wire.DecodeApp(req.GetApplicationId()), req.GetApplicationTimeouts()
	if len(timeouts) != 1 {
		return nil, protocol.Refuse(protocol.ErrInvalid, "give one timeout: the application's lifetime")
	}
	at, err := time.Parse(wire.TimeLayout, timeouts[0].GetExpireTime())
	if err != nil {
		return nil, protocol.Refuse(protocol.ErrInvalid, "the end of the lifetime must be written like %s", wire.TimeLayout)
	}
	at, err = m.SetExpiry(ctx, caller, app, at)
	timeouts[0].ExpireTime = new(at.Format(wire.TimeLayout))
	return &yarnpb.UpdateApplicationTimeoutsResponse{ApplicationTimeouts: timeouts}, err
}

func (m *Manager) signalToContainer(ctx context.Context, caller ipc.Caller, req *yarnpb.SignalContainerRequest) (*yarnpb.SignalContainerResponse, error) {
	return &yarnpb.SignalContainerResponse{}, m.Signal(ctx, caller, wire.DecodeSignal(req))
}

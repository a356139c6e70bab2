package manager

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// serveReports adds the calls that describe applications.
func (m *Manager) serveReports(s *ipc.Server) {
	rpc.GetApplicationReport.Handle(s, m.getApplicationReport)
	rpc.GetApplications.Handle(s, m.getApplications)
	rpc.GetApplicationAttemptReport.Handle(s, m.getApplicationAttemptReport)
	rpc.GetApplicationAttempts.Handle(s, m.getApplicationAttempts)
	rpc.GetContainerReport.Handle(s, m.getContainerReport)
	rpc.GetContainers.Handle(s, m.getContainers)
	rpc.AwaitApplication.Handle(s, m.awaitApplication)
	rpc.ExplainApplication.Handle(s, m.explainApplication)
	rpc.GetAccount.Handle(s, m.getAccount)
	rpc.LocateLogs.Handle(s, m.locateLogs)
}

// encodeReport gives the owner of an unmanaged application its master's token,
// which is the only way that it can get one.
func (m *Manager) encodeReport(caller ipc.Caller, r protocol.AppReport) *yarnpb.ApplicationReport {
	r = m.ShownTo(caller.User, r)
	report := m.codec.EncodeAppReport(r, time.Now())
	if proxied := m.TrackingURL(r.ID, r.Attempt.Endpoint); proxied != "" {
		report.TrackingUrl = &proxied
	}
	held, _ := token.ParseUser(caller.Token)
	if _, onlyReads := held.App(); r.Unmanaged && !onlyReads && caller.User == r.User && (r.State == protocol.AppAccepted || r.State == protocol.AppRunning) {
		report.AmRmToken = m.keys.Master.SignMaster(r.Attempt.ID)
	}
	return report
}

func (m *Manager) encodeReports(caller ipc.Caller, reports []protocol.AppReport) []*yarnpb.ApplicationReport {
	return wire.Each(reports, func(r protocol.AppReport) *yarnpb.ApplicationReport { return m.encodeReport(caller, r) })
}

func (m *Manager) getApplicationReport(_ context.Context, caller ipc.Caller, req *yarnpb.GetApplicationReportRequest) (*yarnpb.GetApplicationReportResponse, error) {
	r, err := m.App(wire.DecodeApp(req.GetApplicationId()))
	return &yarnpb.GetApplicationReportResponse{ApplicationReport: m.encodeReport(caller, r)}, err
}

func (m *Manager) getApplications(_ context.Context, caller ipc.Caller, req *yarnpb.GetApplicationsRequest) (*yarnpb.GetApplicationsResponse, error) {
	filter := Filter{
		States:    wire.Each(req.GetApplicationStates(), func(s yarnpb.YarnApplicationState) protocol.AppState { return protocol.AppState(s) }),
		Users:     req.GetUsers(),
		Queues:    req.GetQueues(),
		Types:     req.GetApplicationTypes(),
		Tags:      req.GetApplicationTags(),
		Name:      req.GetName(),
		Submitted: Span{Begin: req.GetStartBegin(), End: req.GetStartEnd()},
		Finished:  Span{Begin: req.GetFinishBegin(), End: req.GetFinishEnd()},
		Limit:     int(req.GetLimit()),
	}
	if req.GetScope() == yarnpb.ApplicationsRequestScope_OWN {
		if len(filter.Users) > 0 && !slices.Contains(filter.Users, caller.User) {
			return &yarnpb.GetApplicationsResponse{}, nil
		}
		filter.Users = []string{caller.User}
	}
	reports, err := m.Apps(filter)
	return &yarnpb.GetApplicationsResponse{Applications: m.encodeReports(caller, reports)}, err
}

func (m *Manager) attempt(attempt id.Attempt) (protocol.AttemptReport, error) {
	record, err := m.record(attempt.App)
	if err != nil {
		return protocol.AttemptReport{}, err
	}
	i := slices.IndexFunc(record.Attempts, func(r protocol.AttemptReport) bool { return r.ID == attempt })
	if i < 0 {
		return protocol.AttemptReport{}, core.UnknownAttempt(attempt)
	}
	return record.Attempts[i], nil
}

func (m *Manager) encodeAttempt(r protocol.AttemptReport) *yarnpb.ApplicationAttemptReport {
	report := wire.EncodeAttemptReport(r)
	if proxied := m.TrackingURL(r.ID.App, r.Endpoint); proxied != "" {
		report.TrackingUrl = &proxied
	}
	return report
}

func (m *Manager) getApplicationAttemptReport(_ context.Context, _ ipc.Caller, req *yarnpb.GetApplicationAttemptReportRequest) (*yarnpb.GetApplicationAttemptReportResponse, error) {
	r, err := m.attempt(wire.DecodeAttempt(req.GetApplicationAttemptId()))
	return &yarnpb.GetApplicationAttemptReportResponse{ApplicationAttemptReport: m.encodeAttempt(r)}, err
}

func (m *Manager) getApplicationAttempts(_ context.Context, _ ipc.Caller, req *yarnpb.GetApplicationAttemptsRequest) (*yarnpb.GetApplicationAttemptsResponse, error) {
	record, err := m.record(wire.DecodeApp(req.GetApplicationId()))
	return &yarnpb.GetApplicationAttemptsResponse{ApplicationAttempts: wire.Each(record.Attempts, m.encodeAttempt)}, err
}

func (m *Manager) getContainerReport(_ context.Context, _ ipc.Caller, req *yarnpb.GetContainerReportRequest) (*yarnpb.GetContainerReportResponse, error) {
	report, err := m.Container(wire.DecodeContainer(req.GetContainerId()))
	return &yarnpb.GetContainerReportResponse{ContainerReport: m.codec.EncodeContainerReport(report)}, err
}

func (m *Manager) getContainers(_ context.Context, _ ipc.Caller, req *yarnpb.GetContainersRequest) (*yarnpb.GetContainersResponse, error) {
	reports, err := m.Containers(wire.DecodeAttempt(req.GetApplicationAttemptId()))
	return &yarnpb.GetContainersResponse{Containers: wire.Each(reports, m.codec.EncodeContainerReport)}, err
}

func (m *Manager) getAccount(_ context.Context, _ ipc.Caller, req *bobbinpb.GetAccountRequest) (*bobbinpb.Account, error) {
	account, err := m.Account(wire.DecodeApp(req.GetApplicationId()))
	return m.codec.EncodeAccount(account), err
}

func (m *Manager) awaitApplication(ctx context.Context, caller ipc.Caller, req *bobbinpb.AwaitApplicationRequest) (*bobbinpb.AwaitApplicationResponse, error) {
	app := wire.DecodeApp(req.GetApplicationId())
	state, master := protocol.AppState(req.GetSeenState()), wire.DecodeContainer(req.GetSeenMaster())
	_, err := await(ctx, m, m.appBells, app, req.GetWaitMs(), func(c *core.Core) bool {
		r, live := c.App(app)
		return !live || r.State != state || r.Attempt.Master != master && r.Attempt.Master != id.Container{}
	})
	if err != nil {
		return nil, err
	}
	r, err := m.App(app)
	return &bobbinpb.AwaitApplicationResponse{
		Report: m.encodeReport(caller, r), Master: wire.EncodeContainer(r.Attempt.Master), MasterNode: wire.EncodeNode(r.Attempt.Node),
	}, err
}

func (m *Manager) explainApplication(_ context.Context, _ ipc.Caller, req *bobbinpb.ExplainApplicationRequest) (*bobbinpb.ExplainApplicationResponse, error) {
	app := wire.DecodeApp(req.GetApplicationId())
	var (
		reason scheduler.Reason
		idle   string
	)
	if err := m.do(func(c *core.Core) error { reason, idle = c.Why(app), c.IdleNodes(); return nil }); err != nil {
		return nil, err
	}
	r, err := m.App(app)
	answer := &bobbinpb.ExplainApplicationResponse{State: new(yarnpb.YarnApplicationState(r.State))}
	switch {
	case r.State.Ended():
		answer.Explanation = new(strings.TrimSpace(fmt.Sprintf("It has ended, with the final status %v.\n%s", r.Outcome, r.Diagnostics)))
	case reason.Kind != scheduler.NotWaiting:
		answer.Explanation, answer.Kind, answer.Key = new(strings.TrimSpace(reason.Explain()+"\n"+idle)), new(reason.Kind.String()), &reason.Key
	case r.State == protocol.AppRunning:
		answer.Explanation = new("It is not waiting: it has every container that it has asked for.")
	case r.Unmanaged:
		answer.Explanation = new("Its master is unmanaged, and has not registered. Whoever submitted it must start that master.")
	default:
		answer.Explanation = new(fmt.Sprintf("Its master has room on %v, and has yet to register: its files are being fetched, or it is starting.", r.Attempt.Node))
	}
	return answer, err
}

func (m *Manager) locateLogs(_ context.Context, _ ipc.Caller, req *bobbinpb.LocateLogsRequest) (*bobbinpb.LocateLogsResponse, error) {
	record, err := m.record(wire.DecodeApp(req.GetApplicationId()))
	return &bobbinpb.LocateLogsResponse{Nodes: wire.Each(record.Nodes, wire.EncodeNode)}, err
}

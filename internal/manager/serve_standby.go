package manager

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
)

// serveRole adds the calls that say whether the daemon is active, which a standby answers too.
func (d *Daemon) serveRole(s *ipc.Server) {
	rpc.AwaitActive.Handle(s, d.awaitActive)
	rpc.GetServiceStatus.Handle(s, d.getServiceStatus)
	rpc.MonitorHealth.Handle(s, func(context.Context, ipc.Caller, *ipcpb.MonitorHealthRequest) (*ipcpb.MonitorHealthResponse, error) {
		return &ipcpb.MonitorHealthResponse{}, d.store.Health()
	})
}

func (d *Daemon) getServiceStatus(context.Context, ipc.Caller, *ipcpb.GetServiceStatusRequest) (*ipcpb.GetServiceStatusResponse, error) {
	status := &ipcpb.GetServiceStatusResponse{State: ipcpb.HAServiceState_ACTIVE.Enum(), ReadyToBecomeActive: new(true)}
	if _, err := d.Active(); err != nil {
		status.State = ipcpb.HAServiceState_STANDBY.Enum()
	}
	if err := d.store.Health(); err != nil {
		status.ReadyToBecomeActive, status.NotReadyReason = new(false), new(err.Error())
	}
	return status, nil
}

func (d *Daemon) awaitActive(ctx context.Context, _ ipc.Caller, req *bobbinpb.AwaitRequest) (*bobbinpb.AwaitResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, min(time.Duration(req.GetWaitMs())*time.Millisecond, maxAwait))
	defer cancel()
	for {
		changed := d.role.Load().changed
		if _, err := d.Active(); err == nil {
			return &bobbinpb.AwaitResponse{Ready: new(true)}, nil
		}
		ipc.Park(ctx)
		select {
		case <-changed:
		case <-ctx.Done():
			return &bobbinpb.AwaitResponse{Ready: new(false)}, nil
		}
	}
}

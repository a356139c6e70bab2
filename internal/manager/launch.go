package manager

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// startMaster has a node start a master, through the same protocol as masters use
// for their own containers.
func (m *Manager) startMaster(order core.StartMaster) {
	if order.Grant.ID.Attempt.Seq == 1 {
		m.timings.MasterWait.Observe(order.Grant.Created.Sub(order.Submitted))
	}
	err := m.launch(order)
	if err == nil {
		m.timings.MasterLaunch.Since(order.Grant.Created)
	}
	m.tell(func(c *core.Core) {
		if err == nil {
			c.MasterStarted(order.Grant.ID)
		} else {
			c.MasterNotStarted(order.Grant.ID, err)
		}
	})
}

func (m *Manager) launch(order core.StartMaster) error {
	grant := order.Grant
	launch, err := m.masterLaunch(order)
	if err != nil {
		return err
	}
	request := &yarnpb.StartContainersRequest{StartContainerRequest: []*yarnpb.StartContainerRequest{{
		ContainerLaunchContext: wire.EncodeLaunch(launch), ContainerToken: m.keys.Container.SignGrant(m.codec, grant),
	}}}
	pass := m.keys.Node.SignNode(token.NodeAccess{Attempt: grant.ID.Attempt, Node: grant.Node, User: grant.User})
	node := ipc.NewClient(grant.Node.Address(), ipc.ClientOptions{Token: pass, Secure: m.gate.Secure})
	defer node.Close()
	ctx, cancel := context.WithTimeout(m.ctx, m.settings.launchWait)
	defer cancel()

	unanswered := false
	for backoff := (remote.Backoff{Policy: conf.Retry{Interval: time.Second, MaxWait: remote.Forever}}); ; {
		err := start(ctx, node, request)
		_, refused := errors.AsType[*protocol.Refusal](err)
		switch {
		case err == nil:
			return nil
		case !refused:
			unanswered = true
		case errors.Is(err, protocol.ErrNotReady):
		case unanswered && has(ctx, node, grant):
			return nil // the token was refused as used, because an earlier call had arrived
		default:
			return err
		}
		if !backoff.Wait(ctx) {
			return err
		}
		if wanted, _ := ask(m, func(c *core.Core) bool { return c.Launching(grant.ID) }); !wanted {
			return err
		}
	}
}

// masterLaunch adds what only the manager can give a master: its tokens, and
// the variables that Hadoop's masters expect.
func (m *Manager) masterLaunch(order core.StartMaster) (protocol.Launch, error) {
	launch, attempt := order.Launch, order.Grant.ID.Attempt
	credentials, err := token.ParseCredentials(launch.Credentials)
	if err != nil {
		return launch, err
	}
	// A master that submits an application may pass its own token along.
	credentials.Remove(token.KindMaster)
	credentials.Set("", m.keys.Master.SignMaster(attempt))
	credentials.Set(token.KindApp, m.keys.App.SignApp(attempt.App, order.Grant.User))
	launch.Credentials = credentials.Bytes()

	added := []protocol.Variable{
		{Name: "APP_SUBMIT_TIME_ENV", Value: strconv.FormatInt(order.Submitted.UnixMilli(), 10)},
		{Name: "APPLICATION_WEB_PROXY_BASE", Value: "/proxy/" + attempt.App.String()},
	}
	launch.Env = append(slices.DeleteFunc(slices.Clone(launch.Env), func(v protocol.Variable) bool {
		return slices.ContainsFunc(added, func(own protocol.Variable) bool { return own.Name == v.Name })
	}), added...)
	return launch, nil
}

func start(ctx context.Context, node *ipc.Client, request *yarnpb.StartContainersRequest) error {
	answer, err := rpc.StartContainers.Call(ctx, node, request)
	if failed := answer.GetFailedRequests(); len(failed) > 0 {
		return wire.DecodeFailure(failed[0])
	}
	return err
}

func has(ctx context.Context, node *ipc.Client, grant protocol.Grant) bool {
	request := &yarnpb.GetContainerStatusesRequest{ContainerId: []*yarnpb.ContainerId{wire.EncodeContainer(grant.ID)}}
	answer, err := rpc.GetContainerStatuses.Call(ctx, node, request)
	return err == nil && len(answer.GetStatus()) > 0
}

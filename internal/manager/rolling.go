package manager

import (
	"context"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// readRollInterval returns the shortest of Hadoop's three, since the keys roll together.
func readRollInterval(r *conf.Reader, heartbeat time.Duration) time.Duration {
	const day = 24 * time.Hour
	shortest := remote.Forever
	for _, kind := range []string{"am-rm", "nm", "container"} {
		key := "yarn.resourcemanager." + kind + "-tokens.master-key-rolling-interval-secs"
		interval := r.Seconds(key, day)
		if interval < 4*heartbeat {
			r.Fail(key, "nodes could not learn a key in time: make it at least four heartbeats (%v)", 4*heartbeat)
		}
		shortest = min(shortest, interval)
	}
	return shortest
}

// rollKeys changes the keys until the reign ends. New ones are announced for as
// long as a node may be silent without being lost.
func (m *Manager) rollKeys() {
	const afterFailure = time.Minute
	notice := min(m.settings.rollInterval/2, m.settings.core.NodeExpiry)
	for began := time.Now(); ; {
		since, announced := m.keys.Stage()
		wait := min(time.Until(since), 0) + m.settings.rollInterval - notice
		if announced { // nodes learn nothing while there is no manager
			wait = notice - min(time.Since(since), time.Since(began))
		}
		if !remote.Sleep(m.ctx, wait) {
			return
		}
		if err := m.ledger.RollKeys(m.keys, time.Now()); err != nil {
			m.log.Warn("the keys cannot be rolled, so the old ones stay in use", "error", err)
			remote.Sleep(m.ctx, afterFailure)
		} else if announced {
			m.log.Info("new keys sign tokens")
		}
	}
}

// offerKeys adds the keys that a node lacks to the answer to its heartbeat.
func (m *Manager) offerKeys(req *yarnpb.NodeHeartbeatRequest, answer *yarnpb.NodeHeartbeatResponse) {
	node, container := m.keys.Newest()
	if req.GetLastKnownNmTokenMasterKey().GetKeyId() != node.ID {
		answer.NmTokenMasterKey = token.EncodeKey(node)
	}
	if req.GetLastKnownContainerTokenMasterKey().GetKeyId() != container.ID {
		answer.ContainerTokenMasterKey = token.EncodeKey(container)
	}
}

// serveKeys is for a node that has restarted, and so knows none of the keys under which its masters' tokens were signed.
func (m *Manager) serveKeys(s *ipc.Server) { rpc.GetKeys.Handle(s, m.getKeys) }

func (m *Manager) getKeys(context.Context, ipc.Caller, *bobbinpb.GetKeysRequest) (*bobbinpb.GetKeysResponse, error) {
	node, container := m.keys.Newest()
	return &bobbinpb.GetKeysResponse{
		Node:      wire.Each(append(m.keys.Node.All(), node), token.EncodeKey),
		Container: wire.Each(append(m.keys.Container.All(), container), token.EncodeKey),
	}, nil
}

// renewals remembers which masters were given tokens under the current key. A
// Java master goes on calling over the connection that it opened with its old one.
type renewals struct {
	mu    sync.Mutex
	keyID int32
	told  map[id.Attempt]int32 // in the answer to the call with this response id, which may be repeated
}

func (r *renewals) due(keyID int32, attempt id.Attempt, responseID int32) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.keyID != keyID {
		r.keyID, r.told = keyID, map[id.Attempt]int32{}
	}
	if _, told := r.told[attempt]; !told {
		r.told[attempt] = responseID
	}
	return r.told[attempt] == responseID
}

// renewTokens adds, to the answer for a master whose token is under an old key,
// a new one and new ones for the nodes of its containers.
func (m *Manager) renewTokens(caller ipc.Caller, attempt id.Attempt, responseID int32, answer *yarnpb.AllocateResponse) {
	current := m.keys.Master.Current().ID
	if token.MasterKeyID(caller.Token) == current || !m.renewals.due(current, attempt, responseID) {
		return
	}
	held, _ := ask(m, func(c *core.Core) (held []protocol.Placement) {
		app, _ := c.App(attempt.App)
		for _, k := range c.Containers(attempt) {
			held = append(held, protocol.Placement{Grant: protocol.Grant{Node: k.Node, User: app.User}})
		}
		return held
	})
	answer.AmRmToken, answer.NmTokens = m.keys.Master.SignMaster(attempt), append(answer.NmTokens, m.nodeTokens(attempt, held)...)
}

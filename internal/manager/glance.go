package manager

import (
	"context"
	"iter"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/ledger"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// The methods here serve the web pages, which ask often and must not hold up scheduling.

// gatherBatch is how many things one step describes.
const gatherBatch = 256

// gather describes many things in the order of their ids. It lets go of the lock
// between batches, so the result is not of one instant.
func gather[K, V any](m *Manager, ids func(*core.Core) []K, compare func(K, K) int, describe func(*core.Core, K) (V, bool)) ([]V, error) {
	keys, err := ask(m, ids)
	slices.SortFunc(keys, compare)
	all := make([]V, 0, len(keys))
	for batch := range slices.Chunk(keys, gatherBatch) {
		if err := m.do(func(c *core.Core) error {
			for _, key := range batch {
				if v, found := describe(c, key); found {
					all = append(all, v)
				}
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return all, err
}

// Glances describes the applications that have not been retired, in the order of their ids.
func (m *Manager) Glances() ([]core.Glance, error) {
	return gather(m, (*core.Core).AppIDs, id.App.Compare, (*core.Core).Glance)
}

// NodeReports describes every node, in the order of their ids.
func (m *Manager) NodeReports() ([]protocol.NodeReport, error) {
	return gather(m, (*core.Core).NodeIDs, id.Node.Compare, (*core.Core).NodeReport)
}

// Place is where an application stands in the history.
type Place = ledger.Place

// Retired yields the history from beyond a place, the latest to finish first. It takes no lock.
func (m *Manager) Retired(f Filter, after Place) iter.Seq2[protocol.AppReport, error] {
	return m.ledger.List(f, after)
}

// Totals sums up the cluster's room.
func (m *Manager) Totals() (scheduler.Totals, error) { return ask(m, (*core.Core).Totals) }

// ContainersOn describes the containers that hold room on a node.
func (m *Manager) ContainersOn(node id.Node) ([]protocol.ContainerReport, error) {
	return ask(m, func(c *core.Core) []protocol.ContainerReport { return c.ContainersOn(node) })
}

// Drains describes a node's drain, if it has one.
func (m *Manager) Drains(node id.Node) ([]protocol.DrainReport, error) {
	return ask(m, func(c *core.Core) []protocol.DrainReport { return c.Drains(node) })
}

// Explain says why an application waits, and whether that is for room.
func (m *Manager) Explain(ctx context.Context, app id.App) (explanation string, waits bool, _ error) {
	answer, err := m.explainApplication(ctx, ipc.Caller{}, &bobbinpb.ExplainApplicationRequest{ApplicationId: wire.EncodeApp(app)})
	return answer.GetExplanation(), answer.GetKind() != "", err
}

// Drain takes a node out of service, within the configured timeout.
func (m *Manager) Drain(ctx context.Context, caller ipc.Caller, node id.Node) error {
	_, err := m.drainNodes(ctx, caller, &bobbinpb.DrainNodesRequest{Node: wire.EncodeNode(node)})
	return err
}

// Resume undoes [Manager.Drain].
func (m *Manager) Resume(ctx context.Context, caller ipc.Caller, node id.Node) error {
	_, err := m.resumeNodes(ctx, caller, &bobbinpb.ResumeNodesRequest{Node: wire.EncodeNode(node)})
	return err
}

// Config returns what the daemon was started with.
func (d *Daemon) Config() *conf.Config { return d.settings.config }

// ClientFor opens the cluster on a user's behalf, so that every daemon holds the calls to that user's rights.
func (d *Daemon) ClientFor(user string) *remote.Cluster {
	return remote.OpenAs(user, d.gate.Credentials(), d.Addresses())
}

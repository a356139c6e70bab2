package pages

import (
	"cmp"
	"context"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

type nodeDetail struct {
	report     protocol.NodeReport
	containers []protocol.ContainerReport
	drains     []protocol.DrainReport
}

type nodePage struct {
	nodeRow
	Rows   []containerRow
	Unseen int
	Drain  *protocol.DrainReport
}

func (s *Site) node(r *request) (page, error) {
	const maxRows = 256
	node, err := named(r, id.ParseNode)
	if err != nil {
		return nil, err
	}
	d, err := s.hosts.get(node, func() (d nodeDetail, err error) {
		var found bool
		if d.report, found, err = r.manager.Node(node); !found {
			return d, cmp.Or[error](err, notFound("there is no node "+node.String()))
		}
		if d.containers, err = r.manager.ContainersOn(node); err == nil && d.report.State != protocol.NodeRunning {
			d.drains, err = r.manager.Drains(node)
		}
		return d, err
	})
	if err != nil {
		return nil, err
	}
	p, mayView := nodePage{nodeRow: nodeRow{&d.report}}, map[id.App]bool{}
	for _, c := range d.containers {
		if _, asked := mayView[c.ID.App()]; !asked {
			mayView[c.ID.App()] = r.manager.CheckView(r.user, c.ID.App()) == nil
		}
		if mayView[c.ID.App()] && len(p.Rows) < maxRows {
			p.Rows = append(p.Rows, newContainerRow(c))
		}
	}
	if p.Unseen = len(d.containers) - len(p.Rows); len(d.drains) > 0 {
		p.Drain = &d.drains[0]
	}
	return show("node", frame{Title: node.String(), Section: "nodes"}, p)
}

// order has the manager drain or resume a node, if the viewer may.
func (s *Site) order(give func(*manager.Manager, context.Context, ipc.Caller, id.Node) error) func(*request) (page, error) {
	return func(r *request) (page, error) {
		node, err := named(r, id.ParseNode)
		if err != nil {
			return nil, err
		}
		err = give(r.manager, r.Context(), access.CallerOf(r.Request), node)
		s.hosts.forget(node)
		return seeOther(nodeLink(node)), err
	}
}

package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
)

// disk is the manager's store.
type disk struct {
	reign     core.Reign
	apps      map[id.App]core.Record
	history   map[id.App]core.Record
	nodes     map[id.Node]core.NodeRecord
	roster    core.Roster
	fullUntil time.Time
}

func newDisk() disk {
	return disk{reign: core.Reign{Epoch: -1}, apps: map[id.App]core.Record{}, history: map[id.App]core.Record{}, nodes: map[id.Node]core.NodeRecord{}}
}

func (d *disk) write(save core.Save) {
	switch s := save.(type) {
	case core.SaveApp:
		if app := s.Record.Submission.ID; s.Retire {
			d.history[app] = s.Record
			delete(d.apps, app)
		} else {
			d.apps[app] = s.Record
		}
	case core.SaveRoster:
		d.roster = s.Roster
	case core.SaveNode:
		if d.nodes[s.Record.ID] = s.Record; s.Delete {
			delete(d.nodes, s.Record.ID)
		}
	}
}

func (d *disk) load(now time.Time) (core.Reign, core.Stored) {
	d.reign = core.Reign{Epoch: d.reign.Epoch + 1, Cluster: max(now.UnixMilli(), d.reign.Cluster+1)}
	return d.reign, core.Stored{
		Apps:   slices.SortedFunc(maps.Values(d.apps), func(a, b core.Record) int { return a.Submission.ID.Compare(b.Submission.ID) }),
		Nodes:  slices.SortedFunc(maps.Values(d.nodes), func(a, b core.NodeRecord) int { return a.ID.Compare(b.ID) }),
		Roster: d.roster,
	}
}

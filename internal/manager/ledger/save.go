package ledger

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Load returns what a manager starts from. An application whose record cannot be
// read comes back as failed, and the record is set aside.
func (l *Ledger) Load(now time.Time) (stored core.Stored, err error) {
	labels := &storepb.Labels{}
	if _, err := l.get(clusterTable, labelsKey, labels); err != nil {
		return stored, err
	}
	roster := &storepb.Roster{}
	if _, err := l.get(clusterTable, rosterKey, roster); err != nil {
		return stored, err
	}
	stored.Labels, stored.Roster = decodeLabels(labels), decodeRoster(roster)

	nodesErr := l.store.Scan(nodeTable, store.Ascending, func(key, value []byte) bool {
		if m := new(storepb.Node); proto.Unmarshal(value, m) == nil {
			stored.Nodes = append(stored.Nodes, core.NodeRecord{ID: wire.DecodeNode(m.GetId()), State: protocol.NodeState(m.GetState())})
		} else {
			l.log.Warn("a node's record is damaged; the node is unknown until it registers", "node", string(key))
		}
		return true
	})
	var damaged []store.Write
	appsErr := l.store.Scan(appTable, store.Ascending, func(key, value []byte) bool {
		record, err := l.decodeApp(value)
		if err != nil {
			record = failedRecord(decodeAppKey(key), record, now, err)
			l.log.Error("an application's record cannot be read, so it has failed", "application", record.Submission.ID, "error", err)
			damaged = append(damaged, store.Write{Table: damagedTable, Key: appKey(record.Submission.ID), Value: slices.Clone(value)})
		}
		stored.Apps = append(stored.Apps, record)
		return true
	})
	if err := cmp.Or(nodesErr, appsErr); err != nil || len(damaged) == 0 {
		return stored, err
	}
	return stored, l.store.Commit(damaged)
}

// Save carries out a core's saves, all of them or none.
func (l *Ledger) Save(saves []core.Save) error {
	var (
		b       batch
		retired int
		expiry  time.Time
	)
	for _, save := range saves {
		switch e := save.(type) {
		case core.SaveApp:
			if e.Retire {
				l.retire(&b, e.Record)
				retired++
			} else {
				b.put(appTable, appKey(e.Record.Submission.ID), l.encodeApp(e.Record))
			}
		case core.SaveNode:
			key := []byte(e.Record.ID.String())
			if e.Delete {
				b.writes = append(b.writes, store.Write{Table: nodeTable, Key: key})
				continue
			}
			b.put(nodeTable, key, &storepb.Node{Id: wire.EncodeNode(e.Record.ID), State: uint32(e.Record.State)})
		case core.SaveLabels:
			b.put(clusterTable, labelsKey, encodeLabels(e.Labels))
		case core.SaveRoster:
			b.put(clusterTable, rosterKey, encodeRoster(e.Roster))
		case core.ExpireHistory:
			expiry = e.Before
		}
	}
	if len(b.writes) > 0 {
		if err := b.commit(l.store); err != nil {
			return err
		}
	}
	var err error
	if retired > 0 {
		err = l.trimHistory(retired)
	}
	if err == nil && !expiry.IsZero() {
		err = l.expireHistory(expiry)
	}
	if err != nil {
		l.log.Warn("old applications could not be dropped from the history", "error", err)
	}
	return nil
}

package ledger

import (
	"cmp"
	"encoding/binary"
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
	stored.Labels = decodeLabels(labels)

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
	var b batch
	retired := 0
	for _, save := range saves {
		switch e := save.(type) {
		case core.SaveApp:
			key := appKey(e.Record.Submission.ID)
			if !e.Retire {
				b.put(appTable, key, l.encodeApp(e.Record))
				continue
			}
			place := append(binary.BigEndian.AppendUint64(nil, uint64(e.Record.Verdict.Finished.UnixMilli())), key...)
			b.put(historyTable, place, l.encodeApp(e.Record))
			b.writes = append(b.writes, store.Write{Table: indexTable, Key: key, Value: place}, store.Write{Table: appTable, Key: key})
			retired++
		case core.SaveNode:
			key := []byte(e.Record.ID.String())
			if e.Delete {
				b.writes = append(b.writes, store.Write{Table: nodeTable, Key: key})
				continue
			}
			b.put(nodeTable, key, &storepb.Node{Id: wire.EncodeNode(e.Record.ID), State: uint32(e.Record.State)})
		case core.SaveLabels:
			b.put(clusterTable, labelsKey, encodeLabels(e.Labels))
		}
	}
	if err := b.commit(l.store); err != nil {
		return err
	}
	if retired > 0 {
		if err := l.trimHistory(retired); err != nil {
			l.log.Warn("old applications could not be dropped from the history", "error", err)
		}
	}
	return nil
}

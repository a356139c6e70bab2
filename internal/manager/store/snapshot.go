package store

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// A snapshot is a run of length-prefixed batches, one for each key, and a last
// one with no writes that says which log entry the snapshot ends at.

// maxSnapshotBatchBytes is above any value that the manager stores.
const maxSnapshotBatchBytes = 256 << 20

// Snapshot implements raft.FSM. It flushes first, so the file is never behind
// the log's compaction.
func (t *tables) Snapshot() (raft.FSMSnapshot, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := cmp.Or(t.broken, t.flush()); err != nil {
		return nil, err
	}
	tx, err := t.db.Begin(false)
	return snapshot{tx}, err
}

type snapshot struct{ tx *bbolt.Tx }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	err := s.tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
		if bytes.Equal(name, ownBucket) {
			return nil
		}
		return b.ForEach(func(key, value []byte) error {
			_, err := protodelim.MarshalTo(sink, encodeBatch([]Write{{Table(name), key, value}}))
			return err
		})
	})
	if err == nil {
		_, err = protodelim.MarshalTo(sink, &storepb.Batch{Version: formatVersion, AppliedIndex: appliedIndex(s.tx)})
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (s snapshot) Release() { _ = s.tx.Rollback() }

// Restore implements raft.FSM. It replaces everything, or on an error nothing.
func (t *tables) Restore(source io.ReadCloser) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var applied uint64
	err := t.db.Update(func(tx *bbolt.Tx) (err error) {
		if err := deleteBuckets(tx); err != nil {
			return err
		}
		if applied, err = load(tx, bufio.NewReader(source)); err != nil {
			return fmt.Errorf("reading a snapshot: %w", err)
		}
		return put(tx, ownBucket, appliedKey, binary.AppendUvarint(nil, applied))
	})
	if err == nil {
		clear(t.recent)
		t.recentBytes, t.applied = 0, applied
	}
	return err
}

func deleteBuckets(tx *bbolt.Tx) error {
	for name, _ := tx.Cursor().First(); name != nil; name, _ = tx.Cursor().First() {
		if err := tx.DeleteBucket(name); err != nil {
			return err
		}
	}
	return nil
}

func load(tx *bbolt.Tx, source protodelim.Reader) (applied uint64, err error) {
	for {
		var batch storepb.Batch
		err := protodelim.UnmarshalOptions{MaxSize: maxSnapshotBatchBytes}.UnmarshalFrom(source, &batch)
		if err := cmp.Or(err, checkBatch(&batch)); err != nil {
			return 0, err
		}
		if len(batch.GetWrites()) == 0 {
			return batch.GetAppliedIndex(), nil
		}
		for _, w := range batch.GetWrites() {
			if err := put(tx, []byte(w.GetTable()), w.GetKey(), w.GetValue()); err != nil {
				return 0, err
			}
		}
	}
}

// catchUp rebuilds empty tables from the latest snapshot. Without it, losing
// state.db would silently lose whatever the log has compacted away.
func (t *tables) catchUp(snapshots raft.SnapshotStore) error {
	list, err := snapshots.List()
	if err != nil || len(list) == 0 || t.applied > 0 {
		return err
	}
	_, source, err := snapshots.Open(list[0].ID)
	if err != nil {
		return err
	}
	defer source.Close()
	return t.Restore(source)
}

package store

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"time"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// A snapshot, and so a backup, is a run of length-prefixed batches, one for each
// key, and a last one with no writes that says which log entry it ends at. Then
// come the time at which it was taken, and a checksum of it all.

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
	if err == nil {
		t.allowance = max(heavyBytes, tx.Size())
	}
	return snapshot{tx, time.Now()}, err
}

type snapshot struct {
	tx    *bbolt.Tx
	taken time.Time
}

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := surviving(func() error { return s.write(sink) }); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (s snapshot) write(sink io.Writer) error {
	checksum := crc32.New(castagnoli)
	out := io.MultiWriter(sink, checksum)
	err := s.tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
		if bytes.Equal(name, ownBucket) {
			return nil
		}
		return b.ForEach(func(key, sealed []byte) error {
			value, err := valueOf(key, sealed)
			if err == nil {
				_, err = protodelim.MarshalTo(out, encodeBatch([]Write{{Table(name), key, value}}))
			}
			return err
		})
	})
	applied, appliedErr := appliedIndex(s.tx)
	if err := cmp.Or(err, appliedErr); err != nil {
		return err
	}
	_, err = protodelim.MarshalTo(out, &storepb.Batch{Version: formatVersion, AppliedIndex: applied})
	return errors.Join(err, binary.Write(out, binary.BigEndian, s.taken.UnixMilli()), binary.Write(sink, binary.BigEndian, checksum.Sum32()))
}

func (s snapshot) Release() { _ = s.tx.Rollback() }

// summing is a reader that keeps a checksum of what has been read.
type summing struct {
	in *bufio.Reader
	hash.Hash32
}

func (s summing) Read(p []byte) (int, error) {
	n, err := s.in.Read(p)
	s.Write(p[:n])
	return n, err
}

func (s summing) ReadByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(s, b[:])
	return b[0], err
}

var errNoSnapshot = errors.New("it is damaged, cut short, or no snapshot of a manager's store")

// readSnapshot visits each write. They are to be trusted only if it returns no error.
func readSnapshot(source io.Reader, visit func(Write) error) (applied uint64, taken time.Time, err error) {
	in := summing{bufio.NewReader(source), crc32.New(castagnoli)}
	var batch storepb.Batch
	for more := true; more; more = len(batch.GetWrites()) > 0 {
		if err := (protodelim.UnmarshalOptions{MaxSize: maxSnapshotBatchBytes}).UnmarshalFrom(in, &batch); err != nil || batch.GetVersion() == 0 {
			return 0, taken, errNoSnapshot
		}
		if err := checkBatch(&batch); err != nil {
			return 0, taken, err
		}
		for _, w := range batch.GetWrites() {
			if err := visit(Write{Table(w.GetTable()), w.GetKey(), w.GetValue()}); err != nil {
				return 0, taken, err
			}
		}
	}
	var (
		millis int64
		sum    uint32
	)
	if binary.Read(in, binary.BigEndian, &millis) != nil || binary.Read(in.in, binary.BigEndian, &sum) != nil || sum != in.Sum32() {
		return 0, taken, errNoSnapshot
	}
	return batch.GetAppliedIndex(), time.UnixMilli(millis), nil
}

// Restore implements raft.FSM.
func (t *tables) Restore(source io.ReadCloser) error {
	_, err := t.restore(source)
	return err
}

// restore replaces everything, or on an error nothing.
func (t *tables) restore(source io.Reader) (taken time.Time, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var applied uint64
	err = t.update(func(tx *bbolt.Tx) (err error) {
		if err := deleteBuckets(tx); err != nil {
			return err
		}
		applied, taken, err = readSnapshot(source, func(w Write) error { return put(tx, []byte(w.Table), w.Key, w.Value) })
		if err != nil {
			return err
		}
		return put(tx, ownBucket, appliedKey, binary.AppendUvarint(nil, applied))
	})
	if err == nil {
		clear(t.recent)
		t.recentBytes, t.applied = 0, applied
	}
	return taken, err
}

func deleteBuckets(tx *bbolt.Tx) error {
	for name, _ := tx.Cursor().First(); name != nil; name, _ = tx.Cursor().First() {
		if err := tx.DeleteBucket(name); err != nil {
			return err
		}
	}
	return nil
}

// catchUp rebuilds tables that are behind the latest snapshot, since Raft replays
// only what follows it: state.db may be new, or a crash may have come between
// receiving a snapshot and loading it.
func (t *tables) catchUp(snapshots raft.SnapshotStore) error {
	list, err := snapshots.List()
	if err != nil || len(list) == 0 || t.applied >= list[0].Index {
		return err
	}
	_, source, err := snapshots.Open(list[0].ID)
	if err == nil {
		defer source.Close()
		err = t.Restore(source)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be rebuilt from the snapshot %s (%w): if the disk has room, %s", tablesFile, list[0].ID, err, mendLog)
	}
	return nil
}

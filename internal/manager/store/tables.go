package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// tables is Raft's state machine: a file, and in front of it the recent writes
// that so far only the log has made durable.
type tables struct {
	db *bbolt.DB

	mu          sync.Mutex
	recent      map[Table]map[string][]byte // an empty value is a deletion
	recentBytes int
	applied     uint64 // the last log entry that is in recent or in db
	broken      error  // an entry could not be read, so nothing after it may be applied
}

// flushBytes is how much is gathered before it is moved to the file.
const flushBytes = 1 << 20

// The file notes the last log entry that it holds, in a bucket that no Table can name.
var ownBucket, appliedKey = []byte("\x00"), []byte("applied")

func openTables(path string) (*tables, error) {
	db, err := bbolt.Open(path, 0o600, boltOptions())
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errors.New("another manager is using it")
	}
	if err != nil {
		return nil, err
	}
	t := &tables{db: db, recent: map[Table]map[string][]byte{}}
	return t, db.View(func(tx *bbolt.Tx) error {
		t.applied = appliedIndex(tx)
		return nil
	})
}

func appliedIndex(tx *bbolt.Tx) uint64 {
	var index uint64
	if b := tx.Bucket(ownBucket); b != nil {
		index, _ = binary.Uvarint(b.Get(appliedKey))
	}
	return index
}

// Apply implements raft.FSM.
func (t *tables) Apply(entry *raft.Log) any {
	t.mu.Lock()
	defer t.mu.Unlock()
	if entry.Index <= t.applied || t.broken != nil {
		return nil
	}
	var batch storepb.Batch
	if err := cmp.Or(proto.Unmarshal(entry.Data, &batch), checkBatch(&batch)); err != nil {
		t.broken = fmt.Errorf("entry %d of its log: %w", entry.Index, err)
		return nil
	}
	for _, w := range batch.GetWrites() {
		table := Table(w.GetTable())
		if t.recent[table] == nil {
			t.recent[table] = map[string][]byte{}
		}
		t.recent[table][string(w.GetKey())] = w.GetValue()
	}
	t.applied, t.recentBytes = entry.Index, t.recentBytes+len(entry.Data)
	if t.recentBytes >= flushBytes {
		// A failure loses nothing: the writes stay here and in the log, and the next entry tries again.
		_ = t.flush()
	}
	return nil
}

func checkBatch(batch *storepb.Batch) error {
	if batch.GetVersion() != formatVersion {
		return fmt.Errorf("it has format %d, but this release reads format %d", batch.GetVersion(), formatVersion)
	}
	return nil
}

func (t *tables) fault() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.broken
}

// flush moves the recent writes to the file. The caller holds mu.
func (t *tables) flush() error {
	if len(t.recent) == 0 {
		return nil
	}
	err := t.db.Update(func(tx *bbolt.Tx) error {
		for table, writes := range t.recent {
			for key, value := range writes {
				if err := put(tx, []byte(table), []byte(key), value); err != nil {
					return err
				}
			}
		}
		return put(tx, ownBucket, appliedKey, binary.AppendUvarint(nil, t.applied))
	})
	if err == nil {
		clear(t.recent)
		t.recentBytes = 0
	}
	return err
}

func put(tx *bbolt.Tx, bucket, key, value []byte) error {
	b, err := tx.CreateBucketIfNotExists(bucket)
	if err != nil {
		return err
	}
	if len(value) == 0 {
		return b.Delete(key)
	}
	return b.Put(key, value)
}

func (t *tables) get(table Table, key []byte) (value []byte, err error) {
	t.mu.Lock()
	value, isRecent := t.recent[table][string(key)]
	t.mu.Unlock()
	if !isRecent {
		err = t.db.View(func(tx *bbolt.Tx) error {
			if b := tx.Bucket([]byte(table)); b != nil {
				value = bytes.Clone(b.Get(key))
			}
			return nil
		})
	}
	if len(value) == 0 {
		return nil, err
	}
	return value, err
}

// scan merges the recent writes into the file's order. It never flushes, so
// that a full disk does not stop reading.
func (t *tables) scan(table Table, order Order, after []byte, visit func(key, value []byte) bool) error {
	t.mu.Lock()
	recent := maps.Clone(t.recent[table])
	tx, err := t.db.Begin(false)
	t.mu.Unlock()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()

	keys, sign := slices.Sorted(maps.Keys(recent)), 1
	if order == Descending {
		slices.Reverse(keys)
		sign = -1
	}
	if after != nil {
		keys = slices.DeleteFunc(keys, func(key string) bool { return sign*cmp.Compare(key, string(after)) <= 0 })
	}
	visitRecent := func() bool {
		key := keys[0]
		keys = keys[1:]
		return len(recent[key]) == 0 || visit([]byte(key), recent[key])
	}
	for key, value := range entries(tx.Bucket([]byte(table)), order, after) {
		for len(keys) > 0 && sign*cmp.Compare(keys[0], string(key)) <= 0 {
			if !visitRecent() {
				return nil
			}
		}
		if _, replaced := recent[string(key)]; !replaced && !visit(key, value) {
			return nil
		}
	}
	for len(keys) > 0 {
		if !visitRecent() {
			break
		}
	}
	return nil
}

// entries walks a bucket, which may be nil.
func entries(b *bbolt.Bucket, order Order, after []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if b == nil {
			return
		}
		c := b.Cursor()
		first, next := c.First, c.Next
		if order == Descending {
			first, next = c.Last, c.Prev
		}
		key, value := first()
		if after != nil {
			// Seek finds the least key that is not below after.
			switch key, value = c.Seek(after); {
			case order == Descending && key == nil:
				key, value = c.Last()
			case order == Descending || bytes.Equal(key, after):
				key, value = next()
			}
		}
		for key != nil && yield(key, value) {
			key, value = next()
		}
	}
}

func (t *tables) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return errors.Join(t.flush(), t.db.Close())
}

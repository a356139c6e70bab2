package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// tables is Raft's state machine: a file, and in front of it the recent writes
// that so far only the log has made durable.
type tables struct {
	db    *bbolt.DB
	heavy chan struct{} // asks for a snapshot

	mu          sync.Mutex
	recent      map[Table]map[string][]byte // an empty value is a deletion
	recentBytes int
	applied     uint64 // the last log entry that is in recent or in db
	allowance   int64  // how many more bytes the log may take before a snapshot
	broken      error  // an entry could not be read, so nothing after it may be applied
}

const (
	flushBytes = 1 << 20   // how much is gathered before it is moved to the file
	heavyBytes = 256 << 20 // how much the log may grow between snapshots, if the tables are smaller
)

// The file notes the last log entry that it holds, in a bucket that no Table can name.
var ownBucket, appliedKey = []byte("\x00"), []byte("applied")

func openTables(path string) (*tables, error) {
	// To outgrow its mapping, the file would wait for a snapshot, and every read behind it.
	options := boltOptions()
	options.InitialMmapSize = min(8<<30, math.MaxInt/2)
	db, err := bbolt.Open(path, 0o600, options)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errInUse
	}
	if err != nil {
		return nil, err
	}
	db.AllocSize = flushBytes
	t := &tables{db: db, recent: map[Table]map[string][]byte{}, allowance: heavyBytes, heavy: make(chan struct{}, 1)}
	return t, db.View(func(tx *bbolt.Tx) (err error) {
		t.applied, err = appliedIndex(tx)
		return err
	})
}

func appliedIndex(tx *bbolt.Tx) (uint64, error) {
	if name, _ := tx.Cursor().First(); name == nil {
		return 0, nil
	}
	value, err := lookUp(tx, ownBucket, appliedKey)
	index, n := binary.Uvarint(value)
	if err != nil || n <= 0 {
		return 0, errors.New("it does not say how far it has come")
	}
	return index, nil
}

var errLate = errors.New("a write of an earlier term came late")

// Apply implements raft.FSM. It returns an error for an entry that has no effect.
func (t *tables) Apply(entry *raft.Log) any {
	t.mu.Lock()
	defer t.mu.Unlock()
	if entry.Index <= t.applied || t.broken != nil {
		return t.broken
	}
	batch, term, err := decodeEntry(entry)
	if t.broken = err; err != nil {
		return err
	}
	if term != 0 && term != entry.Term {
		return errLate // others may have led in between
	}
	if t.allowance -= int64(len(entry.Data)); t.allowance < 0 {
		t.allowance = heavyBytes
		select {
		case t.heavy <- struct{}{}:
		default:
		}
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

func (t *tables) fault() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.broken
}

// flush moves the recent writes to the file. The caller holds mu, which is released
// meanwhile: only Raft's one goroutine changes them, and readers must not wait for the disk.
func (t *tables) flush() error {
	if len(t.recent) == 0 {
		return nil
	}
	t.mu.Unlock()
	err := t.update(func(tx *bbolt.Tx) error {
		for table, writes := range t.recent {
			for key, value := range writes {
				if err := put(tx, []byte(table), []byte(key), value); err != nil {
					return err
				}
			}
		}
		return put(tx, ownBucket, appliedKey, binary.AppendUvarint(nil, t.applied))
	})
	t.mu.Lock()
	if err == nil {
		clear(t.recent)
		t.recentBytes = 0
	}
	return err
}

func (t *tables) update(change func(*bbolt.Tx) error) error {
	return surviving(func() error { return t.db.Update(change) })
}

func put(tx *bbolt.Tx, bucket, key, value []byte) error {
	b, err := tx.CreateBucketIfNotExists(bucket)
	if err != nil {
		return err
	}
	if len(value) == 0 {
		return b.Delete(key)
	}
	return b.Put(key, seal(key, value))
}

func lookUp(tx *bbolt.Tx, bucket, key []byte) (value []byte, err error) {
	err = surviving(func() (err error) {
		if b := tx.Bucket(bucket); b != nil {
			if sealed := b.Get(key); sealed != nil {
				value, err = valueOf(key, sealed)
			}
		}
		return err
	})
	return value, err
}

func valueOf(key, sealed []byte) ([]byte, error) {
	value, ok := unseal(key, sealed)
	if !ok {
		return nil, damagedTables(fmt.Sprintf("the record %.100q fails its checksum", key))
	}
	return value, nil
}

func (t *tables) get(table Table, key []byte) (value []byte, err error) {
	t.mu.Lock()
	value, isRecent := t.recent[table][string(key)]
	t.mu.Unlock()
	if !isRecent {
		err = t.db.View(func(tx *bbolt.Tx) error {
			stored, err := lookUp(tx, []byte(table), key)
			value = bytes.Clone(stored)
			return err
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
	return surviving(func() error { return merge(recent, tx.Bucket([]byte(table)), order, after, visit) })
}

func merge(recent map[string][]byte, stored *bbolt.Bucket, order Order, after []byte, visit func(key, value []byte) bool) error {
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
	for key, sealed := range entries(stored, order, after) {
		for len(keys) > 0 && sign*cmp.Compare(keys[0], string(key)) <= 0 {
			if !visitRecent() {
				return nil
			}
		}
		if _, replaced := recent[string(key)]; replaced {
			continue
		}
		if value, err := valueOf(key, sealed); err != nil || !visit(key, value) {
			return err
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
	_ = t.flush() // the log has it all
	return t.db.Close()
}

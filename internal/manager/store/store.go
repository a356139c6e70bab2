// Package store keeps the manager's durable state: a few ordered tables, changed
// only through a Raft log.
//
// A folder holds the log (raft.db), its snapshots, and the tables (state.db).
// Only the log is synced on a commit. The tables catch up in larger steps, and
// after a crash the log replays what they lack.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// Table names a set of keys.
type Table string

// Write sets a key, or deletes it if Value is empty.
type Write struct {
	Table      Table
	Key, Value []byte
}

// Store is an open store. It is safe for concurrent use.
type Store struct {
	tables *tables
	log    *raftboltdb.BoltStore
	raft   *raft.Raft
}

const (
	member = "manager"
	// patience bounds the waits for leadership and for a place in Raft's queue.
	patience = 30 * time.Second
)

// Open opens the store in dir, making it if there is none, and returns once it
// holds everything that was ever committed.
func Open(dir string, log *slog.Logger) (_ *Store, err error) {
	if err := checkFormat(dir); err != nil {
		return nil, err
	}
	s := &Store{}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("opening the manager's store in %s: %w", dir, err), s.Close())
		}
	}()
	if s.tables, err = openTables(filepath.Join(dir, "state.db")); err != nil {
		return nil, err
	}
	if s.log, err = raftboltdb.New(raftboltdb.Options{Path: filepath.Join(dir, "raft.db"), BoltOptions: boltOptions()}); err != nil {
		return nil, err
	}
	if err := s.lead(dir, log); err != nil {
		return nil, err
	}
	return s, s.tables.fault()
}

func boltOptions() *bbolt.Options {
	return &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType}
}

// lead starts Raft with this store as its only member, and waits until it has
// won its election and applied its log.
func (s *Store) lead(dir string, log *slog.Logger) error {
	config := raft.DefaultConfig()
	config.LocalID = member
	config.Logger = hclog.FromStandardLogger(slog.NewLogLogger(log.Handler(), slog.LevelError), &hclog.LoggerOptions{Name: "raft", Level: hclog.Error})
	config.NoSnapshotRestoreOnStart = true // the tables are on disk already
	config.BatchApplyCh = true
	config.SnapshotThreshold, config.TrailingLogs = 16<<10, 1<<10

	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, 1, config.Logger)
	if err != nil {
		return err
	}
	if err := s.tables.catchUp(snapshots); err != nil {
		return err
	}
	if err := s.checkLog(snapshots); err != nil {
		return err
	}
	address, transport := raft.NewInmemTransport(member)
	members := raft.Configuration{Servers: []raft.Server{{ID: member, Address: address}}}
	if err := raft.BootstrapCluster(config, s.log, s.log, snapshots, transport, members); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	if s.raft, err = raft.NewRaft(config, s.tables, s.log, s.log, snapshots, transport); err != nil {
		return err
	}
	// A lone member has nobody to wait for. Shortening its timeout makes it stand
	// for election now, where a short one from the start would wake it for ever.
	hurried := s.raft.ReloadableConfig()
	hurried.HeartbeatTimeout = config.LeaderLeaseTimeout
	if err := s.raft.ReloadConfig(hurried); err != nil {
		return err
	}
	select {
	case <-s.raft.LeaderCh():
		return s.raft.Barrier(patience).Error()
	case <-time.After(patience):
		return errors.New("its log cannot be written: check that the disk has room")
	}
}

// checkLog refuses a log that ends before the tables do. They would take its next
// entries for ones that they hold, and drop writes that had been acknowledged.
func (s *Store) checkLog(snapshots raft.SnapshotStore) error {
	last, logErr := s.log.LastIndex()
	list, listErr := snapshots.List()
	if len(list) > 0 {
		last = max(last, list[0].Index)
	}
	if err := cmp.Or(logErr, listErr); err != nil || last >= s.tables.applied {
		return err
	}
	return errors.New("raft.db is missing, or is older than state.db: restore the whole folder from one backup, or name an empty one")
}

// Commit applies writes together, and returns once they are durable and readable.
func (s *Store) Commit(writes []Write) error {
	entry, err := proto.Marshal(encodeBatch(writes))
	if err != nil {
		return err
	}
	// Raft would queue the entry all the same, and never answer.
	if s.raft.State() == raft.Shutdown {
		return errors.New("the manager's store is closed")
	}
	switch err := s.raft.Apply(entry, patience).Error(); {
	case err == nil:
		return nil
	case errors.Is(err, raft.ErrNotLeader): // a lone member steps down only when its log fails
		return errors.New("the manager has not been able to write to its store since an earlier failure, which its log names (is its disk full?)")
	default:
		return fmt.Errorf("the manager cannot write to its store (is its disk full?): %w", err)
	}
}

func encodeBatch(writes []Write) *storepb.Batch {
	batch := &storepb.Batch{Version: formatVersion}
	for _, w := range writes {
		batch.Writes = append(batch.Writes, &storepb.Write{Table: string(w.Table), Key: w.Key, Value: w.Value})
	}
	return batch
}

// Get returns a key's value, or nil if it has none.
func (s *Store) Get(table Table, key []byte) ([]byte, error) { return s.tables.get(table, key) }

// Order is the direction of a scan.
type Order bool

// The orders of keys.
const (
	Ascending  Order = false
	Descending Order = true
)

// Scan visits a table's entries until visit returns false. It sees the table as
// it was when the scan began. The slices are valid only during the visit, which
// must not call the store.
func (s *Store) Scan(table Table, order Order, visit func(key, value []byte) bool) error {
	return s.ScanFrom(table, order, nil, visit)
}

// ScanFrom is [Store.Scan] of the keys beyond after in that order, or of all if it is nil.
func (s *Store) ScanFrom(table Table, order Order, after []byte, visit func(key, value []byte) bool) error {
	return s.tables.scan(table, order, after, visit)
}

// Close closes the store. No commit may be under way.
func (s *Store) Close() error {
	var errs []error
	if s.raft != nil {
		errs = append(errs, s.raft.Shutdown().Error())
	}
	if s.log != nil {
		errs = append(errs, s.log.Close())
	}
	if s.tables != nil {
		errs = append(errs, s.tables.close())
	}
	return errors.Join(errs...)
}

// Package store keeps the manager's durable state: a few ordered tables, changed
// only through a Raft log, which one manager keeps alone or several replicate.
//
// A folder holds the log (raft.db), its snapshots, and the tables (state.db).
// Only the log is synced on a commit. The tables catch up in larger steps, and
// after a crash the log replays what they lack.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/bobbin-cluster/bobbin/internal/latency"
)

// Table names a set of keys.
type Table string

// Write sets a key, or deletes it if Value is empty.
type Write struct {
	Table      Table
	Key, Value []byte
}

// Group is the managers that replicate a store, as one of them sees it.
type Group struct {
	Cluster string // managers of different clusters do not talk
	Self    string
	Peers   []Peer // Self too
	// Timeout is how long a silent leader is waited for, and so how long a leader
	// may act after it was last heard.
	Timeout time.Duration
	// Dial connects to a peer, which hands its end to [Store.Serve].
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Peer is a manager that the configuration names.
type Peer struct{ Name, Address string }

// Store is an open store. It is safe for concurrent use.
type Store struct {
	*folder
	log   *slog.Logger
	raft  *raft.Raft
	peers *peers // nil if it is alone

	ctx        context.Context // ends with Close
	stop       context.CancelCauseFunc
	background sync.WaitGroup

	term     atomic.Pointer[Term] // the latest
	seasoned atomic.Bool          // somebody has led since it was opened
	handing  sync.Mutex           // no term begins during a handover
	commits  latency.Histogram
	changing sync.Mutex // one change of members at a time
}

// patience bounds the waits for a lone member's election, and for a commit.
const patience = 30 * time.Second

var errClosed = errors.New("the manager's store is closed")

// Open opens a store that has no other member, making it if dir holds none. It
// returns once the store holds everything that was ever committed.
func Open(dir string, log *slog.Logger) (*Store, error) {
	return open(dir, log, (*Store).startAlone)
}

// Join opens one member of a replicated store. If dir holds none, the member
// founds a store with the others, or waits for their leader to admit it.
func Join(dir string, group Group, log *slog.Logger) (*Store, error) {
	return open(dir, log, func(s *Store) error { return s.startAmong(group) })
}

func open(dir string, log *slog.Logger, start func(*Store) error) (*Store, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{folder: f, log: log}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	if err := start(s); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the manager's store in %s: %w", dir, err), s.Close())
	}
	s.background.Go(s.compact)
	return s, nil
}

func (s *Store) raftConfig() *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = s.disk
	config.Logger = hclog.FromStandardLogger(slog.NewLogLogger(s.log.Handler(), slog.LevelError), &hclog.LoggerOptions{Name: "raft", Level: hclog.Error})
	config.NoSnapshotRestoreOnStart = true // the tables are on disk already
	config.ShutdownOnRemove = false
	config.SnapshotThreshold, config.TrailingLogs, config.MaxAppendEntries = 16<<10, 256, 32
	return config
}

// startAlone waits until the only member has won its election and applied its log.
func (s *Store) startAlone() (err error) {
	config := s.raftConfig()
	_, transport := raft.NewInmemTransport(s.alone().Servers[0].Address)
	if err := raft.BootstrapCluster(config, s.journal, s.journal, s.snapshots, transport, s.alone()); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	if s.raft, err = raft.NewRaft(config, s.tables, s.journal, s.journal, s.snapshots, transport); err != nil {
		return err
	}
	if voters := s.voters(); len(voters) != 1 || voters[0].ID != s.disk {
		return errors.New("it is one copy of a replicated store: set yarn.resourcemanager.ha.enabled, or if the other managers are gone for good, run `bobbin store recover`")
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
		if s.raft.Barrier(patience).Error() == nil {
			return s.tables.fault()
		}
	case <-time.After(patience):
	}
	return errors.New("its log cannot be written: check that the disk has room")
}

func (s *Store) startAmong(group Group) (err error) {
	config := s.raftConfig()
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = group.Timeout, group.Timeout, group.Timeout
	s.peers = newPeers(s.ctx, group, s.folder, config.Logger)
	if s.raft, err = raft.NewRaft(config, s.tables, s.journal, s.journal, s.snapshots, s.peers); err != nil {
		return err
	}
	s.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if news, ok := o.Data.(raft.LeaderObservation); ok && news.LeaderID != "" && news.LeaderID != s.disk {
			s.seasoned.Store(true)
		}
		return false
	}))
	for _, server := range s.servers() {
		if name := seatAt(server.Address).Name; server.ID == s.disk && name != "" && name != group.Self {
			return fmt.Errorf("it belongs to the manager %s, and this is %s: give each manager a folder of its own, and never a copy of another's", name, group.Self)
		}
	}
	s.background.Go(s.tend)
	return nil
}

// compact takes a snapshot when the log has grown heavy. Raft counts only entries.
func (s *Store) compact() {
	for {
		select {
		case <-s.tables.heavy:
			if err := await(s.ctx, s.raft.Snapshot()); err != nil && s.ctx.Err() == nil {
				s.log.Warn("the store's log could not be compacted", "error", err)
			}
		case <-s.ctx.Done():
			return
		}
	}
}

// await waits for a future, which Raft may never answer once it is shutting down.
func await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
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

// Close closes the store. A leader first hands over, to spare the others an election.
func (s *Store) Close() error {
	if s.peers != nil && s.raft != nil {
		s.retire()
		_ = s.peers.Close() // first, or Raft would log the end of the line as a fault
	}
	s.stop(errClosed)
	s.journal.abandon()
	var err error
	if s.raft != nil {
		err = s.raft.Shutdown().Error()
	}
	s.background.Wait()
	return errors.Join(err, s.close())
}

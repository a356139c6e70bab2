// Package ledger lays the manager's records out in the store.
package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
)

const (
	clusterTable store.Table = "cluster" // one record under each of the keys below
	nodeTable    store.Table = "nodes"   // host:port to Node
	appTable     store.Table = "apps"    // application id to App, until it is retired
	historyTable store.Table = "history" // finish time and application id to App
	indexTable   store.Table = "index"   // application id to its key in the history
	damagedTable store.Table = "damaged" // application id to a record that could not be read
)

var reignKey, keysKey, labelsKey, queuesKey = []byte("reign"), []byte("keys"), []byte("labels"), []byte("queues")

// Ledger is the manager's durable memory. Reads are safe at any time; calls of
// [Ledger.Save] must not overlap.
type Ledger struct {
	store *store.Term
	codec wire.Codec
	log   *slog.Logger

	keep    int // how many finished applications
	retired int // how many the history holds; -1 until it has been counted
}

// New returns the ledger of one term. It keeps the last keep finished applications.
func New(term *store.Term, codec wire.Codec, keep int, log *slog.Logger) *Ledger {
	return &Ledger{store: term, codec: codec, log: log, keep: keep, retired: -1}
}

// Open opens the store in dir, which has no other member, and returns its ledger.
func Open(dir string, codec wire.Codec, keep int, log *slog.Logger) (*Ledger, error) {
	s, err := store.Open(dir, log)
	if err != nil {
		return nil, err
	}
	term, err := s.Lead(context.Background())
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return New(term, codec, keep, log), nil
}

// Close closes the ledger's store.
func (l *Ledger) Close() error { return l.store.Close() }

// Queues returns the last good queue configuration, or nil.
func (l *Ledger) Queues() ([]byte, error) { return l.store.Get(clusterTable, queuesKey) }

// SaveQueues stores a queue configuration that is in force.
func (l *Ledger) SaveQueues(snapshot []byte) error {
	return l.store.Commit([]store.Write{{Table: clusterTable, Key: queuesKey, Value: snapshot}})
}

// batch gathers writes, and the first error in encoding them.
type batch struct {
	writes []store.Write
	err    error
}

func (b *batch) put(table store.Table, key []byte, m proto.Message) {
	value, err := proto.Marshal(m)
	b.writes, b.err = append(b.writes, store.Write{Table: table, Key: key, Value: value}), cmp.Or(b.err, err)
}

func (b *batch) commit(s *store.Term) error {
	if b.err != nil {
		return b.err
	}
	return s.Commit(b.writes)
}

func (l *Ledger) put(table store.Table, key []byte, m proto.Message) error {
	var b batch
	b.put(table, key, m)
	return b.commit(l.store)
}

func (l *Ledger) get(table store.Table, key []byte, m proto.Message) (found bool, err error) {
	value, err := l.store.Get(table, key)
	if err != nil || value == nil {
		return false, err
	}
	if err := proto.Unmarshal(value, m); err != nil {
		return false, errors.Join(fmt.Errorf("the record %q in the manager's store is damaged: restore the folder from a backup", key), err)
	}
	return true, nil
}

const appKeyBytes = 12

// appKey sorts as application ids do.
func appKey(app id.App) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(app.Cluster)), uint32(app.Seq))
}

func decodeAppKey(key []byte) id.App {
	var whole [appKeyBytes]byte
	copy(whole[:], key)
	return id.App{Cluster: int64(binary.BigEndian.Uint64(whole[:])), Seq: int32(binary.BigEndian.Uint32(whole[8:]))}
}

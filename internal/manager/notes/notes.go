// Package notes keeps small named records for users, within bounds and until they
// are removed. Only their sizes and revisions are in memory.
package notes

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	maxNameBytes    = 255
	maxNoteBytes    = 1 << 20
	maxUserBytes    = 16 << 20
	maxClusterBytes = 256 << 20
	// leastBytes is what the smallest note counts for, which bounds their number too.
	leastBytes = 4 << 10

	revisionBytes = 8
)

const table store.Table = "notes" // user, NUL and name to revision and value

// ErrConflict says that a note is no longer at the revision that a write names.
var ErrConflict = errors.New("another write came first")

// Store is where notes are durable.
type Store interface {
	Get(store.Table, []byte) ([]byte, error)
	Scan(store.Table, store.Order, func(key, value []byte) bool) error
	Commit([]store.Write) error
}

// Key names a note.
type Key struct{ User, Name string }

func (k Key) bytes() []byte { return []byte(k.User + "\x00" + k.Name) }

// Note is a value at a revision. Both are zero where there is no note.
type Note struct {
	Revision int64
	Value    []byte
}

func decode(stored []byte) Note {
	if len(stored) < revisionBytes {
		return Note{}
	}
	return Note{int64(binary.BigEndian.Uint64(stored)), stored[revisionBytes:]}
}

// charge is the room that a note takes.
func (n Note) charge() int {
	if len(n.Value) == 0 {
		return 0
	}
	return max(len(n.Value), leastBytes)
}

// Board is safe for concurrent use.
type Board struct {
	store Store

	writing    sync.Mutex // is held while the store writes, and guards the sums
	userBytes  map[string]int
	totalBytes int

	mu      sync.Mutex
	entries map[string]map[string]entry // by user and name
}

type entry struct {
	revision int64
	changed  chan struct{} // closed when the revision passes
}

// Open takes over the notes in a store.
func Open(s Store) (*Board, error) {
	b := &Board{store: s, userBytes: map[string]int{}, entries: map[string]map[string]entry{}}
	return b, s.Scan(table, store.Ascending, func(key, value []byte) bool {
		cut, note := bytes.LastIndexByte(key, 0), decode(value)
		b.enter(Key{string(key[:max(cut, 0)]), string(key[cut+1:])}, note.Revision, note.charge())
		return true
	})
}

func (b *Board) enter(k Key, revision int64, growthBytes int) {
	b.totalBytes += growthBytes
	b.userBytes[k.User] += growthBytes
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.entries[k.User] == nil {
		b.entries[k.User] = map[string]entry{}
	}
	own := b.entries[k.User]
	if old, found := own[k.Name]; found {
		close(old.changed)
		delete(own, k.Name)
	}
	if revision != 0 {
		own[k.Name] = entry{revision, make(chan struct{})}
	} else if len(own) == 0 {
		delete(b.entries, k.User)
		delete(b.userBytes, k.User)
	}
}

// Names lists a user's notes in order.
func (b *Board) Names(user string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.entries[user]))
}

// Await returns once a note is missing or not at the revision seen, or ctx has ended.
func (b *Board) Await(ctx context.Context, k Key, seen int64) {
	b.mu.Lock()
	e, found := b.entries[k.User][k.Name]
	b.mu.Unlock()
	if found && e.revision == seen {
		select {
		case <-e.changed:
		case <-ctx.Done():
		}
	}
}

// Read returns a note.
func (b *Board) Read(k Key) (Note, error) {
	if k.Name == "" || len(k.Name) > maxNameBytes || strings.Contains(k.Name, "\x00") {
		return Note{}, protocol.Refuse(protocol.ErrInvalid, "a note's name has 1 to %d bytes, and no NUL", maxNameBytes)
	}
	stored, err := b.store.Get(table, k.bytes())
	return decode(stored), err
}

// Write replaces the note at n's revision, and returns the new revision. To write
// what is there already is no conflict, so a write may be repeated.
func (b *Board) Write(k Key, n Note) (revision int64, err error) {
	b.writing.Lock()
	defer b.writing.Unlock()
	old, err := b.Read(k)
	growth := n.charge() - old.charge()
	switch {
	case err != nil || bytes.Equal(n.Value, old.Value):
		return old.Revision, err
	case n.Revision != old.Revision:
		return 0, ErrConflict
	case len(n.Value) > maxNoteBytes:
		return 0, protocol.Refuse(protocol.ErrInvalid, "the note %s takes %d KiB, but the manager keeps %d of each", k.Name, len(n.Value)>>10, maxNoteBytes>>10)
	case growth > 0 && b.userBytes[k.User]+growth > maxUserBytes:
		return 0, errFull("user "+k.User, maxUserBytes)
	case growth > 0 && b.totalBytes+growth > maxClusterBytes:
		return 0, errFull("all users", maxClusterBytes)
	}
	write := store.Write{Table: table, Key: k.bytes()}
	if len(n.Value) > 0 {
		// A counter would start again after a removal, and pass for the note of before.
		revision = 1 + rand.Int64N(1<<62)
		write.Value = append(binary.BigEndian.AppendUint64(nil, uint64(revision)), n.Value...)
	}
	if err := b.store.Commit([]store.Write{write}); err != nil {
		return 0, err
	}
	b.enter(k, revision, growth)
	return revision, nil
}

func errFull(whose string, limitBytes int) error {
	return protocol.Refuse(protocol.ErrInvalid, "the notes of %s fill the %d MiB that the manager keeps: remove some, as `bobbin service destroy` does", whose, limitBytes>>20)
}

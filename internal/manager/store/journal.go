package store

import (
	"bytes"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// journal is Raft's log and its votes. It keeps Raft alive on a disk that is
// full, and knows how the disk has been doing.
type journal struct {
	*raftboltdb.BoltStore
	abandoned chan struct{}
	abandon   func() // ends the wait for room

	mu       sync.Mutex
	began    time.Time // of the write under way
	failure  error
	failedAt time.Time
}

// termKey is where Raft keeps its current term.
var termKey = []byte("CurrentTerm")

func newJournal(db *raftboltdb.BoltStore) *journal {
	abandoned := make(chan struct{})
	return &journal{BoltStore: db, abandoned: abandoned, abandon: sync.OnceFunc(func() { close(abandoned) })}
}

func (j *journal) write(write func() error) error {
	j.mu.Lock()
	j.began = time.Now()
	j.mu.Unlock()
	err := write()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.began = (time.Time{}); err != nil {
		j.failure, j.failedAt = err, time.Now()
	}
	return err
}

// StoreLogs implements raft.LogStore.
func (j *journal) StoreLogs(entries []*raft.Log) error {
	return j.write(func() error { return j.BoltStore.StoreLogs(entries) })
}

// SetUint64 implements raft.StableStore. Raft panics if it cannot save its term,
// so this waits for room, and the member takes no part meanwhile.
func (j *journal) SetUint64(key []byte, value uint64) error {
	const retry = 200 * time.Millisecond
	if stored, _ := j.GetUint64(key); stored == value {
		return nil // as at every start
	}
	for {
		err := j.write(func() error { return j.BoltStore.SetUint64(key, value) })
		if err == nil || !bytes.Equal(key, termKey) {
			return err
		}
		select {
		case <-time.After(retry):
		case <-j.abandoned:
			return nil // Raft is shutting down, and its connections are closed
		}
	}
}

func (j *journal) lastFailure() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failure
}

// ailing reports whether a write has failed within the last while, or has been under way for longer.
func (j *journal) ailing(while time.Duration) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failure != nil && time.Since(j.failedAt) < while || !j.began.IsZero() && time.Since(j.began) > while
}

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Term is one unbroken spell as the store's leader, and the only way to write.
// A lone member's never ends, whatever becomes of its disk.
type Term struct {
	*Store
	// Failover says that the store has had a leader before this one since it was opened.
	Failover bool

	number uint64 // Raft's; 0 for a lone member
	ctx    context.Context
	cancel context.CancelCauseFunc
	lease  atomic.Pointer[time.Time] // until when no other member can be elected
}

// Lead returns once this member leads the store, and holds all that was ever committed.
func (s *Store) Lead(ctx context.Context) (*Term, error) {
	if s.peers == nil {
		return &Term{Store: s, ctx: context.Background()}, nil
	}
	for {
		t := s.begin(ctx)
		if err := s.tables.fault(); err != nil {
			return nil, fmt.Errorf("the manager's store in %s: %w", s.dir, err)
		}
		if t != nil {
			return t, nil
		}
		select {
		case <-s.raft.LeaderCh():
		case <-time.After(s.peers.tick()):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-s.ctx.Done():
			return nil, errClosed
		}
	}
}

// begin returns a term, or nil if it is too soon. A store must be replicated as
// configured before it serves: copies of one manager's folder would each lead.
func (s *Store) begin(ctx context.Context) *Term {
	s.handing.Lock()
	number := s.raft.CurrentTerm()
	if s.raft.State() != raft.Leader || len(s.voters()) < majority(len(s.peers.Peers)) {
		s.handing.Unlock()
		return nil
	}
	t := &Term{Store: s, number: number}
	t.ctx, t.cancel = context.WithCancelCause(s.ctx)
	t.lease.Store(new(time.Time))
	s.term.Store(t)
	s.handing.Unlock()

	if err := await(ctx, s.raft.Barrier(s.peers.Timeout)); err != nil {
		t.end(err.Error())
		return nil
	}
	t.Failover = s.seasoned.Swap(true)
	go func() {
		for t.renew(); t.pause(s.peers.tick()); {
			t.renew()
		}
	}()
	return t
}

func majority(of int) int { return of/2 + 1 }

// Context ends with the term.
func (t *Term) Context() context.Context { return t.ctx }

func (t *Term) end(reason string) {
	t.cancel(protocol.Refuse(protocol.ErrStandby, "this ResourceManager has stood down: %s", reason))
}

func (t *Term) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-t.ctx.Done():
		return false
	}
}

// Hold returns nil once no other member can have been elected by now, and an
// error if the term has ended. It waits only while that is in doubt.
//
// Raft itself steps down some time after it should, and a process that was
// paused goes on before it notices.
func (t *Term) Hold() error {
	for t.number != 0 && !time.Now().Before(*t.lease.Load()) && t.ctx.Err() == nil {
		t.pause(t.peers.tick() / 4)
	}
	return context.Cause(t.ctx)
}

// renew extends the lease. A follower votes for nobody else until a timeout after
// it last heard from its leader, which was after the leader sent that message.
func (t *Term) renew() {
	switch err := t.tables.fault(); {
	case err != nil:
		t.end(err.Error())
		return
	case t.raft.State() != raft.Leader || t.raft.CurrentTerm() != t.number:
		t.end("it has lost the lead of the store")
		return
	}
	heard := []time.Time{time.Now()}
	for _, server := range t.voters() {
		if server.ID != t.disk {
			heard = append(heard, t.peers.contact(server.ID, t.number).sent)
		}
	}
	slices.SortFunc(heard, func(a, b time.Time) int { return b.Compare(a) })
	t.lease.Store(new(heard[majority(len(heard))-1].Add(t.peers.Timeout)))
}

// Commit applies writes together, and returns once they are durable and readable.
// After an error a lone member has stored nothing. Among several, the term has
// ended, and the next leader knows.
func (t *Term) Commit(writes []Write) error {
	entry, err := encodeEntry(writes, t.number)
	if err := cmp.Or(err, context.Cause(t.ctx)); err != nil {
		return err
	}
	defer t.commits.Since(time.Now())
	if t.number == 0 {
		return t.commitAlone(entry)
	}
	overdue := time.AfterFunc(patience, func() { t.end("a majority of the managers has not stored its last write (are their disks full?)") })
	defer overdue.Stop()
	if err := t.apply(t.ctx, entry); err != nil {
		t.end(err.Error())
		return context.Cause(t.ctx)
	}
	return nil
}

func (s *Store) apply(ctx context.Context, entry raft.Log) error {
	future := s.raft.ApplyLog(entry, patience)
	err := await(ctx, future)
	if err == nil {
		err, _ = future.Response().(error)
	}
	return err
}

func (t *Term) commitAlone(entry raft.Log) error {
	// It steps down only when its log fails, and is elected again when there is room.
	err := cmp.Or(context.Cause(t.Store.ctx), raft.ErrNotLeader)
	if t.raft.State() == raft.Leader {
		err = t.apply(t.Store.ctx, entry)
	}
	if errors.Is(err, raft.ErrNotLeader) {
		err = cmp.Or(t.journal.lastFailure(), err)
	}
	if err != nil {
		return fmt.Errorf("the manager cannot write to its store (is its disk full?): %w", err)
	}
	return nil
}

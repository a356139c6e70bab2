package store

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// peers is Raft's transport. It notes what the followers have acknowledged, and
// keeps a member whose disk is ailing from winning or keeping the lead.
type peers struct {
	*raft.NetworkTransport
	*line

	mu       sync.Mutex
	contacts map[raft.ServerID]contact
}

// contact is what a follower has acknowledged in one term.
type contact struct {
	term   uint64
	sent   time.Time // when the latest message that it took was sent
	holds  uint64    // the last entry
	broken bool      // the last exchange failed
}

// pooled is how many idle connections to a member are kept.
const pooled = 2

var errAiling = errors.New("this manager's disk is full or failing, so it leaves the lead to another")

func newPeers(ctx context.Context, group Group, f *folder, log hclog.Logger) *peers {
	l := &line{Group: group, ctx: ctx, folder: f, accepted: make(chan net.Conn)}
	return &peers{line: l, contacts: map[raft.ServerID]contact{}, NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: l, Logger: log, MaxPool: pooled, Timeout: max(5*time.Second, 8*group.Timeout),
		MaxRPCsInFlight: 1, // a pipeline would go round AppendEntries
	})}
}

// Close implements raft.WithClose.
func (p *peers) Close() error { return p.NetworkTransport.Close() }

func (p *peers) ailing() bool { return p.folder.journal.ailing(10 * p.Timeout) }

// AppendEntries implements raft.Transport.
func (p *peers) AppendEntries(id raft.ServerID, target raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	if p.ailing() {
		return errAiling
	}
	sent := time.Now()
	err := p.NetworkTransport.AppendEntries(id, target, req, resp)
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.contacts[id]
	if req.Term < c.term {
		return err
	} else if req.Term > c.term {
		c = contact{term: req.Term}
	}
	if c.broken = err != nil; err == nil && resp.Success {
		if c.holds = max(c.holds, req.PrevLogEntry+uint64(len(req.Entries))); sent.After(c.sent) {
			c.sent = sent
		}
	}
	p.contacts[id] = c
	return err
}

func (p *peers) contact(id raft.ServerID, term uint64) contact {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.contacts[id]; c.term == term {
		return c
	}
	return contact{}
}

// RequestPreVote implements raft.WithPreVote.
func (p *peers) RequestPreVote(id raft.ServerID, target raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return p.canvass(func() error { return p.NetworkTransport.RequestPreVote(id, target, req, resp) })
}

// RequestVote implements raft.Transport.
func (p *peers) RequestVote(id raft.ServerID, target raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return p.canvass(func() error { return p.NetworkTransport.RequestVote(id, target, req, resp) })
}

// canvass asks for a vote. Idle connections to a member that has restarted fail
// at once, and each would otherwise cost a round of the election.
func (p *peers) canvass(ask func() error) error {
	if p.ailing() {
		return errAiling
	}
	began := time.Now()
	err := ask()
	for try := 0; err != nil && try < pooled && time.Since(began) < p.Timeout; try++ {
		err = ask()
	}
	return err
}

// Health returns why this member should not be made the leader, or nil.
func (s *Store) Health() error {
	if s.peers != nil && s.peers.ailing() {
		return errAiling
	}
	return nil
}

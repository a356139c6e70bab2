package ipc

import (
	"container/list"
	"context"
	"net"
	"sync"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// What one user, or one token, may take of a port that is [ServerOptions.Shared].
const (
	shareConnections = 2048
	shareCalls       = 16 << 10  // unanswered
	shareBytes       = 256 << 20 // of those calls, and of frames that are still arriving
	shareTurns       = 16        // calls that run at once
	connectionTurns  = 4         // of those, on one connection
)

// share is what the connections of one party have in common.
type share struct {
	party       string
	connections int // guarded by shares.mu
	calls       atomic.Int64
	bytes       atomic.Int64
	turns       turns
}

type shares struct {
	mu      sync.Mutex
	parties map[string]*share
}

func (s *shares) join(caller Caller) (*share, error) {
	party := "user " + caller.User
	if caller.User == "" {
		party = "token " + string(caller.Token)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	joined := s.parties[party]
	if joined == nil {
		joined = &share{party: party, turns: make(turns, shareTurns)}
		s.parties[party] = joined
	}
	if joined.connections >= shareConnections {
		return nil, protocol.Refuse(protocol.ErrDenied, "one user may have %d connections to this port, which is the limit: close some", shareConnections)
	}
	joined.connections++
	return joined, nil
}

func (s *shares) leave(left *share) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if left.connections--; left.connections == 0 {
		delete(s.parties, left.party)
	}
}

// turns limits how many calls run at once, so that a flood queues behind itself
// and not in front of everybody, at whatever lock the handlers share.
type turns chan struct{}

// turn is one call's hold on some turns.
type turn struct {
	of   turns
	held atomic.Bool
}

func (t *turn) take(ctx context.Context, of turns) bool {
	select {
	case of <- struct{}{}:
		t.of = of
		t.held.Store(true)
		return true
	case <-ctx.Done():
		return false
	}
}

func (t *turn) yield() {
	if t.held.Swap(false) {
		<-t.of
	}
}

// running is the context of a call that has its turns. That of the connection
// lasts until the answer is written, so answers that nobody reads do not pile up.
type running struct {
	context.Context
	connection, party turn
}

type runningKey struct{}

func (r *running) Value(key any) any {
	if key == (runningKey{}) {
		return r
	}
	return r.Context.Value(key)
}

// Park says that a handler is about to wait, and lets its caller's other calls run.
func Park(ctx context.Context) {
	if r, ok := ctx.Value(runningKey{}).(*running); ok {
		r.party.yield()
		r.connection.yield()
	}
}

// maxStrangers bounds the connections whose handshake is not over.
const maxStrangers = 8192

// Lobby holds connections that have yet to say who they are. When it is full the oldest goes: a real caller
// is through in a moment, so those who only sit there cannot keep it out.
type Lobby struct {
	mu      sync.Mutex
	waiting list.List // of net.Conn
}

// Enter adds a connection to a lobby with room for so many.
func (l *Lobby) Enter(socket net.Conn, room int) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Len() >= room {
		l.waiting.Remove(l.waiting.Front()).(net.Conn).Close()
	}
	place := l.waiting.PushBack(socket)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting.Remove(place)
	}
}

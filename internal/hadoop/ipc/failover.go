package ipc

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	// searchTime is how long one call looks for an active server: a few elections.
	searchTime = 5 * time.Second
	// searchPause follows each round of the servers, unless one announces itself sooner.
	searchPause = 250 * time.Millisecond
	// watchPause follows a waiting call that has failed, or has had its news.
	watchPause = 500 * time.Millisecond
)

var errReplaced = errors.New("another server has become the active one")

// AwaitActive waits a while for a server to be the active one, and reports whether it is.
type AwaitActive func(context.Context, *Client) (bool, error)

// NewFailoverClient returns a client of whichever of several servers is active.
// It repeats a call that finds a standby or gets no answer, so each must be safe
// to repeat. It keeps await parked at the other servers, since one that is cut
// off says nothing, and only its successor can tell that it has been replaced.
func NewFailoverClient(addresses []string, options ClientOptions, await AwaitActive) *Client {
	c := NewClient(addresses[0], options)
	if len(addresses) == 1 {
		return c
	}
	f := &failover{ctx: c.ctx}
	for _, address := range addresses {
		f.servers = append(f.servers, NewClient(address, options))
	}
	f.choice = f.newChoice(0, 0)
	f.begin = sync.OnceFunc(func() {
		for i, address := range addresses {
			f.watchers.Go(func() { f.watch(i, NewClient(address, options), await) })
		}
	})
	c.failover = f
	return c
}

// Failovers counts how often the client has turned to another server. Two calls
// between which it has not changed were answered by the same one.
func (c *Client) Failovers() uint64 {
	if c.failover == nil {
		return 0
	}
	return c.failover.current().serial
}

type failover struct {
	ctx      context.Context // ends with Close
	servers  []*Client
	begin    func() // starts the watchers
	watchers sync.WaitGroup

	mu     sync.Mutex
	choice *choice
}

// choice is the server that calls go to, until ctx ends.
type choice struct {
	server int
	serial uint64
	ctx    context.Context
	end    context.CancelFunc
}

func (f *failover) newChoice(server int, serial uint64) *choice {
	c := &choice{server: server, serial: serial}
	c.ctx, c.end = context.WithCancel(f.ctx)
	return c
}

func (f *failover) current() *choice {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.choice
}

// turn goes from one choice to another server, unless somebody has already left it.
func (f *failover) turn(from *choice, to int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.choice == from && from.server != to {
		f.choice = f.newChoice(to, from.serial+1)
		from.end()
		f.servers[from.server].hangUp(errReplaced)
	}
}

func (f *failover) call(ctx context.Context, protocolName, method string, req, resp proto.Message) error {
	f.begin()
	var giveUp time.Time
	failures := make([]error, len(f.servers))
	for tries := 1; ; tries++ {
		chosen := f.current()
		try, cancel := context.WithCancel(ctx)
		keep := context.AfterFunc(chosen.ctx, cancel)
		err := f.servers[chosen.server].call(try, protocolName, method, req, resp)
		keep()
		cancel()
		switch {
		case err != nil && f.ctx.Err() != nil:
			return ErrClosed
		case !elsewhere(err):
			return err
		case errors.Is(ctx.Err(), context.Canceled):
			return ctx.Err()
		case chosen.ctx.Err() == nil:
			failures[chosen.server] = err
		}
		f.turn(chosen, (chosen.server+1)%len(f.servers))
		if tries == 1 {
			giveUp = time.Now().Add(searchTime)
		}
		if tries%len(f.servers) == 0 {
			select {
			case <-time.After(searchPause):
			case <-f.current().ctx.Done():
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil || time.Now().After(giveUp) {
			return errors.Join(append(failures, ctx.Err(), errNoneActive)...)
		}
	}
}

var errNoneActive = errors.New("none of the servers is active")

// elsewhere reports whether another server might answer a call that failed.
func elsewhere(err error) bool {
	_, refused := errors.AsType[*protocol.Refusal](err)
	return errors.Is(err, protocol.ErrStandby) || err != nil && !refused && !errors.Is(err, ErrFault)
}

// watch turns to a server whenever it says that it is active.
func (f *failover) watch(server int, c *Client, await AwaitActive) {
	defer c.Close()
	for f.ctx.Err() == nil {
		if chosen := f.current(); chosen.server == server {
			<-chosen.ctx.Done()
			continue
		}
		active, err := await(f.ctx, c)
		switch {
		case errors.Is(err, ErrNotServed):
			return // Hadoop's own
		case err != nil:
			c.hangUp(err)
		case active:
			f.turn(f.current(), server)
		default:
			continue
		}
		select {
		case <-time.After(watchPause):
		case <-f.ctx.Done():
		}
	}
}

// close follows the end of ctx.
func (f *failover) close() {
	f.begin() // so that none starts later
	for _, server := range f.servers {
		server.Close()
	}
	f.watchers.Wait()
}

// hangUp drops a connection that may be dead. The next call dials anew.
func (c *Client) hangUp(reason error) {
	if conn := c.conn.Load(); conn != nil {
		conn.end(reason)
	}
}

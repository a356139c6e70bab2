package ipc

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
)

const (
	handshakeTimeout = 20 * time.Second
	writeTimeout     = time.Minute
	pingInterval     = time.Minute
)

// ClientOptions says who a [Client] is.
type ClientOptions struct {
	User  string        // claimed where no token is taken
	Token *yarnpb.Token // optional
	// RealUser, if set, is who acts for User.
	RealUser string
	// Secure, if set, turns a fresh socket into the connection to use, or refuses the server.
	Secure func(ctx context.Context, socket net.Conn) (net.Conn, error)
}

// Client calls one server over one connection. It dials on the first call, and
// again on the next call after a break. It never repeats a call, since only
// the caller knows whether that is safe. It is safe for concurrent use.
type Client struct {
	address    string
	options    ClientOptions
	dialSocket func(ctx context.Context, address string) (net.Conn, error)
	id         [16]byte
	ctx        context.Context // ends with Close
	stop       context.CancelCauseFunc

	dialing chan struct{} // a lock that a caller can give up waiting for
	conn    atomic.Pointer[clientConn]
	readers sync.WaitGroup

	failover *failover // if set, it makes the calls
}

// NewClient returns a client of the server at host:port.
func NewClient(address string, options ClientOptions) *Client {
	c := &Client{address: address, options: options, dialSocket: dialTCP, dialing: make(chan struct{}, 1)}
	rand.Read(c.id[:])
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	return c
}

// Close ends the connection. Calls under way, and later ones, fail with [ErrClosed].
func (c *Client) Close() error {
	c.stop(ErrClosed)
	if c.failover != nil {
		c.failover.close()
	}
	c.dialing <- struct{}{}
	defer func() { <-c.dialing }()
	c.hangUp(ErrClosed)
	c.readers.Wait()
	return nil
}

func (c *Client) call(ctx context.Context, protocol, method string, req, resp proto.Message) error {
	if c.failover != nil {
		return c.failover.call(ctx, protocol, method, req, resp)
	}
	conn, err := c.connect(ctx, protocol)
	if err != nil {
		return fmt.Errorf("connect to %s: %w", c.address, err)
	}
	answer, err := conn.roundTrip(ctx, protocol, method, req)
	if err == nil && answer.exception != nil {
		return answer.exception // the server's own words, which are meant for the user
	}
	if err == nil {
		_, err = decodePart(answer.body, resp)
	}
	if err != nil {
		return fmt.Errorf("%s at %s: %w", method, c.address, err)
	}
	return nil
}

// connect returns a connection that was sound a moment ago.
func (c *Client) connect(ctx context.Context, protocol string) (*clientConn, error) {
	if conn := c.conn.Load(); conn.sound() {
		return conn, nil
	}
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if conn := c.conn.Load(); conn.sound() {
		return conn, nil
	}
	if c.ctx.Err() != nil {
		return nil, ErrClosed
	}
	conn, err := c.dial(ctx, protocol)
	if err != nil {
		return nil, err
	}
	c.conn.Store(conn)
	c.readers.Go(conn.readAnswers)
	return conn, nil
}

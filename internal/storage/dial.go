package storage

import (
	"context"
	"net"
	"time"
)

// dialer makes connections that fail when a peer stalls, and that all end with
// their file system.
type dialer struct {
	life          context.Context
	connect, idle time.Duration
}

func (d dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.connect)
	defer cancel()
	defer context.AfterFunc(d.life, cancel)()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn, idle: d.idle, release: context.AfterFunc(d.life, func() { conn.Close() })}, nil
}

type watchedConn struct {
	net.Conn
	idle    time.Duration
	release func() bool
}

// extend moves both deadlines, since the wait for an answer may begin before a
// long request has been written.
func (c *watchedConn) extend() {
	_ = c.SetDeadline(time.Now().Add(c.idle)) // it fails only on a closed connection, as what follows will
}

func (c *watchedConn) Read(p []byte) (int, error) {
	c.extend()
	return c.Conn.Read(p)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	c.extend()
	return c.Conn.Write(p)
}

func (c *watchedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// pause waits, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

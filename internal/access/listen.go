package access

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Listen has a secured cluster's port speak TLS to whoever opens with it.
// Hadoop's clients cannot, so it also stays open to them and their tokens.
func (g *Gate) Listen(l net.Listener) net.Listener {
	if g.serving == nil {
		return l
	}
	return listener{l, g.serving}
}

type listener struct {
	net.Listener
	config *tls.Config
}

func (l listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &either{Conn: socket, config: l.config}, nil
}

// either is TLS or plain, as its first byte shows. That is read on first use, so
// under the server's own deadlines and not in its accepting loop.
type either struct {
	net.Conn
	config *tls.Config

	once   sync.Once
	in     io.Reader
	out    io.Writer
	secure atomic.Pointer[tls.Conn]
}

func (c *either) choose() {
	const handshakeRecord = 0x16
	c.in, c.out = c.Conn, c.Conn
	first := make([]byte, 1)
	if _, err := io.ReadFull(c.Conn, first); err != nil {
		return // the next read fails likewise
	}
	if c.in = io.MultiReader(bytes.NewReader(first), c.Conn); first[0] == handshakeRecord {
		secure := tls.Server(replayed{c.Conn, c.in}, c.config)
		c.in, c.out = secure, secure
		c.secure.Store(secure)
	}
}

func (c *either) Read(p []byte) (int, error) {
	c.once.Do(c.choose)
	return c.in.Read(p)
}

func (c *either) Write(p []byte) (int, error) {
	c.once.Do(c.choose)
	return c.out.Write(p)
}

// ReadFrom lets a plain connection use sendfile.
func (c *either) ReadFrom(r io.Reader) (int64, error) {
	c.once.Do(c.choose)
	return io.Copy(c.out, r)
}

// NetConn returns the socket.
func (c *either) NetConn() net.Conn { return c.Conn }

// replayed is a socket whose first bytes were read already.
type replayed struct {
	net.Conn
	in io.Reader
}

func (c replayed) Read(p []byte) (int, error) { return c.in.Read(p) }

// tlsOf returns the TLS beneath a connection that has been read from, or nil.
func tlsOf(conn net.Conn) *tls.Conn {
	if c := beneath[*either](conn); c != nil {
		return c.secure.Load()
	}
	return nil
}

// beneath returns the layer of a connection that is a T, or the zero T.
func beneath[T net.Conn](conn net.Conn) (none T) {
	switch c := conn.(type) {
	case T:
		return c
	case interface{ NetConn() net.Conn }:
		return beneath[T](c.NetConn())
	}
	return none
}

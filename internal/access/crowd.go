package access

import (
	"io"
	"net"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Bound limits the connections to a web port, so that neither strangers nor one
// user, however slowly they send or read, can use up the daemon's descriptors.
// A connection is a stranger's until [Gate.Protect] has let a request on it through.
func Bound(l net.Listener) net.Listener {
	return &crowd{Listener: l, maxStrangers: 4096, maxSeats: 16 << 10, maxUserSeats: 512, seats: map[string]int{}}
}

// crowd is a listener, and the connections that it has accepted.
type crowd struct {
	net.Listener
	maxStrangers, maxSeats, maxUserSeats int
	strangers                            ipc.Lobby

	mu    sync.Mutex
	seats map[string]int // by user
	taken int            // their sum
}

func (c *crowd) Accept() (net.Conn, error) {
	socket, err := c.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &visitor{Conn: socket, crowd: c, leaveLobby: c.strangers.Enter(socket, c.maxStrangers)}, nil
}

// visitor is one connection of a crowd.
type visitor struct {
	net.Conn
	crowd      *crowd
	leaveLobby func()

	// These are guarded by crowd.mu.
	user           string
	seated, closed bool
}

// seat counts a connection as that of the first user who is known to be on it.
func seat(conn net.Conn, user string) error {
	v := beneath[*visitor](conn)
	if v == nil {
		return nil
	}
	c := v.crowd
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case v.seated || v.closed:
		return nil
	case c.seats[user] >= c.maxUserSeats || c.taken >= c.maxSeats:
		return protocol.Refuse(protocol.ErrNotReady, "one user may have %d connections to this port, and all users %d, which is the limit: close some", c.maxUserSeats, c.maxSeats)
	}
	v.leaveLobby()
	v.user, v.seated = user, true
	c.seats[user]++
	c.taken++
	return nil
}

func (v *visitor) Close() error {
	v.leaveLobby()
	c := v.crowd
	c.mu.Lock()
	if v.seated {
		c.taken--
		if c.seats[v.user]--; c.seats[v.user] == 0 {
			delete(c.seats, v.user)
		}
	}
	v.seated, v.closed = false, true
	c.mu.Unlock()
	return v.Conn.Close()
}

// ReadFrom lets the server use sendfile.
func (v *visitor) ReadFrom(r io.Reader) (int64, error) { return io.Copy(v.Conn, r) }

// CloseWrite lets the server deliver a refusal to a client that is still sending.
func (v *visitor) CloseWrite() error {
	if tcp, ok := v.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

package manager

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
)

// The managers replicate their store over their admin ports. Such a connection
// opens with a byte that begins neither IPC, HTTP nor TLS.
const peerMark = 0xBB

// dialPeer connects to another manager's admin port, for the store.
func (d *Daemon) dialPeer(ctx context.Context, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn, err := d.gate.Secure(ctx, socket)
	if err == nil {
		_, err = conn.Write([]byte{peerMark})
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return conn, nil
}

// acceptPeer takes over a connection that dialPeer made, past its mark.
func (d *Daemon) acceptPeer(conn net.Conn) {
	if d.gate.AdmitMember(conn) != nil {
		conn.Close()
		return
	}
	d.store.Serve(conn)
}

// sorter is a listener that hands peers' connections elsewhere, and accepts the rest.
type sorter struct {
	net.Listener
	peer   func(net.Conn)
	others chan accepted
	ctx    context.Context // ends with Close
	stop   context.CancelFunc
	work   sync.WaitGroup
}

type accepted struct {
	conn net.Conn
	err  error
}

func sortPeers(l net.Listener, peer func(net.Conn)) *sorter {
	const maxUnsorted = 1024
	s := &sorter{Listener: l, peer: peer, others: make(chan accepted)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	var unsorted ipc.Lobby
	s.work.Go(func() {
		for s.ctx.Err() == nil {
			conn, err := l.Accept()
			if err != nil {
				s.pass(accepted{err: err})
				continue
			}
			leave := unsorted.Enter(conn, maxUnsorted)
			s.work.Go(func() { s.sort(conn, leave) })
		}
	})
	return s
}

func (s *sorter) sort(conn net.Conn, leaveLobby func()) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	first := make([]byte, 1)
	_, err := io.ReadFull(conn, first)
	switch leaveLobby(); {
	case !keep() || err != nil:
		conn.Close()
	case first[0] == peerMark:
		s.peer(conn)
	case !s.pass(accepted{conn: &unread{conn, io.MultiReader(bytes.NewReader(first), conn)}}):
		conn.Close()
	}
}

func (s *sorter) pass(a accepted) bool {
	select {
	case s.others <- a:
		return true
	case <-s.ctx.Done():
		return false
	}
}

func (s *sorter) Accept() (net.Conn, error) {
	select {
	case a := <-s.others:
		return a.conn, a.err
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *sorter) Close() error {
	s.stop()
	defer s.work.Wait()
	return s.Listener.Close()
}

// unread is a connection with its first byte put back.
type unread struct {
	net.Conn
	in io.Reader
}

func (u *unread) Read(p []byte) (int, error) { return u.in.Read(p) }

// NetConn returns the connection beneath.
func (u *unread) NetConn() net.Conn { return u.Conn }

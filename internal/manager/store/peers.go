package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// seat is a member as Raft addresses it: one manager, with one disk.
type seat struct {
	Peer
	disk raft.ServerID
}

func (s seat) server() raft.Server {
	return raft.Server{ID: s.disk, Address: raft.ServerAddress(fmt.Sprintf("%s/%s/%s", s.disk, s.Address, s.Name))}
}

func seatAt(address raft.ServerAddress) seat {
	disk, rest, _ := strings.Cut(string(address), "/")
	at, name, _ := strings.Cut(rest, "/")
	return seat{Peer{Name: name, Address: at}, raft.ServerID(disk)}
}

// Network and String make a seat a net.Addr.
func (seat) Network() string  { return "raft" }
func (s seat) String() string { return string(s.server().Address) }

// line makes and takes the connections between members, as a raft.StreamLayer.
// Each begins with greetings, so that Raft never reaches a disk that it did not mean.
type line struct {
	Group
	ctx      context.Context // ends with the store
	folder   *folder
	accepted chan net.Conn
}

// peer returns where the configuration says that a manager is. It outranks the
// log, so that a manager can move.
func (l *line) peer(name string) (Peer, bool) {
	if i := slices.IndexFunc(l.Peers, func(p Peer) bool { return p.Name == name }); i >= 0 {
		return l.Peers[i], true
	}
	return Peer{}, false
}

func (l *line) self() seat {
	self, _ := l.peer(l.Self)
	return seat{self, l.folder.disk}
}

// tick is how often a wait for something that sends no news looks again.
func (l *line) tick() time.Duration { return l.Timeout / 10 }

// Addr implements raft.StreamLayer.
func (l *line) Addr() net.Addr { return l.self() }

// Close implements raft.StreamLayer. The line ends with the store.
func (l *line) Close() error { return nil }

// Accept implements raft.StreamLayer.
func (l *line) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Dial implements raft.StreamLayer. It keeps trying until the timeout: after a few
// quick failures Raft would leave a member that is back waiting for seconds.
func (l *line) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, timeout)
	defer cancel()
	wanted := seatAt(address)
	if configured, ok := l.peer(wanted.Name); ok {
		wanted.Peer = configured
	}
	for {
		conn, theirs, err := l.call(ctx, wanted.Peer)
		if err == nil && raft.ServerID(theirs.GetDisk()) == wanted.disk {
			return conn, nil
		} else if err == nil {
			conn.Close()
			err = fmt.Errorf("%s has lost its store, or has another", wanted.Name)
		}
		select {
		case <-time.After(l.tick()):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// call connects to a manager, and returns its greeting.
func (l *line) call(ctx context.Context, peer Peer) (net.Conn, *storepb.Greeting, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*l.Timeout)
	defer cancel()
	conn, err := l.Group.Dial(ctx, peer.Address)
	if err != nil {
		return nil, nil, fmt.Errorf("%s does not answer: %w", peer.Name, err)
	}
	conn, theirs, err := l.greet(conn)
	if err != nil {
		return nil, nil, fmt.Errorf("%s at %s: %w", peer.Name, peer.Address, err)
	}
	if theirs.GetName() != peer.Name {
		conn.Close()
		return nil, nil, fmt.Errorf("the manager at %s calls itself %.100q, not %s", peer.Address, theirs.GetName(), peer.Name)
	}
	return conn, theirs, nil
}

// ask returns a manager's greeting.
func (l *line) ask(ctx context.Context, peer Peer) (*storepb.Greeting, error) {
	conn, theirs, err := l.call(ctx, peer)
	if err == nil {
		conn.Close()
	}
	return theirs, err
}

// greet has both ends speak at once. It closes conn on an error.
func (l *line) greet(conn net.Conn) (net.Conn, *storepb.Greeting, error) {
	const maxGreetingBytes = 4 << 10
	g := &greeted{Conn: conn, in: bufio.NewReader(conn), keep: context.AfterFunc(l.ctx, func() { conn.Close() })}
	ours := &storepb.Greeting{Version: formatVersion, Cluster: l.Cluster, Name: l.Self, Disk: string(l.folder.disk), Empty: l.folder.empty()}
	theirs := &storepb.Greeting{}
	err := conn.SetDeadline(time.Now().Add(2 * l.Timeout))
	if err == nil {
		_, err = protodelim.MarshalTo(conn, ours)
	}
	if err == nil {
		err = errors.Join(protodelim.UnmarshalOptions{MaxSize: maxGreetingBytes}.UnmarshalFrom(g.in, theirs), conn.SetDeadline(time.Time{}))
	}
	switch {
	case err != nil:
	case theirs.GetVersion() != formatVersion:
		err = fmt.Errorf("its store has format %d, and ours %d: run the same release on all managers", theirs.GetVersion(), formatVersion)
	case theirs.GetCluster() != l.Cluster:
		err = fmt.Errorf("it belongs to the cluster %.100q, not %q (yarn.resourcemanager.cluster-id)", theirs.GetCluster(), l.Cluster)
	default:
		return g, theirs, nil
	}
	g.Close()
	return nil, nil, err
}

// greeted is a connection past its greetings. It is closed with the store.
type greeted struct {
	net.Conn
	in   *bufio.Reader
	keep func() bool
}

func (g *greeted) Read(p []byte) (int, error) { return g.in.Read(p) }

func (g *greeted) Close() error {
	g.keep()
	return g.Conn.Close()
}

// Serve takes over a connection that another member has dialled. The dialler
// reports whatever is wrong between the two.
func (s *Store) Serve(conn net.Conn) {
	if s.peers == nil {
		conn.Close()
		return
	}
	conn, _, err := s.peers.greet(conn)
	if err != nil {
		return
	}
	select {
	case s.peers.accepted <- conn:
	case <-s.ctx.Done(): // which closes it
	}
}

// Package shim runs containers under shims, which outlive the daemon and see to
// it that a container leaves no process behind. This is the daemon's side;
// package reaper is the shim's.
package shim

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/reaper"
)

const (
	maxIdle = 32
	// idleLife is how long a shim waits for work, unless it is the last one.
	idleLife = 10 * time.Second
)

// ErrClosed says that the pool was closed. Containers that ran still do.
var ErrClosed = errors.New("the node is closing")

// Pool keeps shims ready, since starting one costs more than most of a short container.
type Pool struct {
	dir *os.File // of the sockets

	mu      sync.Mutex
	all     map[*shim]struct{}
	idle    []*shim // the most recently used is last
	warming bool
	closed  bool
	trimmer *time.Timer
	pending sync.WaitGroup // idle shims that are starting or exiting
}

type shim struct {
	name    string // of its socket
	conn    *net.UnixConn
	process proc.Process
	child   *os.Process // nil if an earlier daemon started it

	idleSince time.Time
}

// Open returns a pool that keeps its sockets in dir, which is the caller's alone.
func Open(dir string) (*Pool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	p := &Pool{dir: f, all: map[*shim]struct{}{}}
	p.removeDeadSockets()
	// Under nohup, or in a script's background, these two come ignored, and Go
	// would pass that on to every container. Catching them has the same effect here.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trimmer = time.AfterFunc(idleLife, p.trim)
	p.warm()
	return p, nil
}

// Close ends the idle shims and hangs up on the busy ones.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.trimmer.Stop()
	p.shed(len(p.idle))
	for s := range p.all {
		s.conn.Close()
		if s.child != nil {
			go s.child.Wait() //nolint:errcheck // only reaps it, should this process live that long
		}
	}
	clear(p.all)
	p.mu.Unlock()
	p.pending.Wait()
	p.dir.Close()
}

// address names a socket through the open folder, whose own path may be longer
// than a socket's address can be.
func (p *Pool) address(name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixpacket", Name: "/proc/self/fd/" + strconv.Itoa(int(p.dir.Fd())) + "/" + name}
}

func (p *Pool) dial(name string) (*net.UnixConn, error) {
	return net.DialUnix("unixpacket", nil, p.address(name))
}

func (p *Pool) unlink(name string) { os.Remove(p.dir.Name() + "/" + name) }

func (p *Pool) removeDeadSockets() {
	names, _ := p.dir.Readdirnames(0)
	for _, name := range names {
		if conn, err := p.dial(name); err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			p.unlink(name)
		}
	}
}

// spawn starts a shim from the running binary, whatever has become of its file.
func (p *Pool) spawn() (_ *shim, err error) {
	s := &shim{name: rand.Text()}
	listener, err := net.ListenUnix("unixpacket", p.address(s.name))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	if s.conn, err = p.dial(s.name); err != nil {
		return nil, err
	}
	s.child, err = os.StartProcess("/proc/self/exe", []string{"bobbin-shim"}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{reaper.Env + "=1", "GOMAXPROCS=1", "GOGC=10"},
		Files: []*os.File{null, null, null, reaper.ListenerFD: socket},
		Sys:   &syscall.SysProcAttr{Setsid: true}, // out of reach of the daemon's terminal
	})
	if err != nil {
		s.conn.Close()
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	s.process, _ = proc.Stat(s.child.Pid)
	return s, nil
}

// acquire returns a shim that is the caller's until it is released.
func (p *Pool) acquire() (s *shim, fresh bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, false, ErrClosed
	}
	defer p.warm()
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
		return s, false, nil
	}
	p.pending.Add(1)
	defer p.pending.Done()
	s, err = p.grow()
	return s, true, err
}

// grow adds a shim. It is called with the lock, and lets go of it meanwhile.
func (p *Pool) grow() (*shim, error) {
	p.mu.Unlock()
	s, err := p.spawn()
	p.mu.Lock()
	if err != nil {
		return nil, fmt.Errorf("start a shim: %w", err)
	}
	if p.closed {
		p.retire(s)
		return nil, ErrClosed
	}
	p.all[s] = struct{}{}
	return s, nil
}

// warm starts a spare if there is none. If that fails, the next container finds out why.
func (p *Pool) warm() {
	if len(p.idle) > 0 || p.warming || p.closed {
		return
	}
	p.warming = true
	p.pending.Go(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s, err := p.grow(); err == nil {
			p.park(s)
		}
		p.warming = false
	})
}

// release takes back a shim that has no container. An adopted one may be an
// older binary, and is not used again.
func (p *Pool) release(s *shim, healthy bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
	case healthy && s.child != nil && len(p.idle) < maxIdle:
		p.park(s)
	default:
		p.retire(s)
	}
}

func (p *Pool) park(s *shim) {
	s.idleSince = time.Now()
	if p.idle = append(p.idle, s); len(p.idle) == 2 {
		p.trimmer.Reset(idleLife)
	}
}

func (p *Pool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	stale := 0
	for stale < len(p.idle)-1 && time.Since(p.idle[stale].idleSince) >= idleLife {
		stale++
	}
	if p.shed(stale); len(p.idle) > 1 {
		p.trimmer.Reset(idleLife / 2)
	}
}

// shed retires the n shims that have been idle longest.
func (p *Pool) shed(n int) {
	for _, s := range p.idle[:n] {
		p.retire(s)
	}
	p.idle = slices.Delete(p.idle, 0, n)
}

// retire ends a shim that has no container.
func (p *Pool) retire(s *shim) {
	delete(p.all, s)
	s.conn.Close()
	p.pending.Go(func() {
		p.unlink(s.name)
		if s.child != nil {
			_ = s.child.Kill() // it may be stopped, and then would not notice the hang-up
			_, _ = s.child.Wait()
		}
	})
}

func (p *Pool) isClosed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed
}

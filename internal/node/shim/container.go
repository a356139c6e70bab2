package shim

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/reaper"
)

// nudgeInterval is how often a silent shim is looked at, in case it was stopped.
const nudgeInterval = 2 * time.Second

// Spec says how to run a container.
type Spec = reaper.Spec

// Outcome is how a container ended.
type Outcome struct {
	Code    int  // 128 plus the signal if one ended the command; -1 if it never ran, or is Lost
	Stopped bool // by Stop, as opposed to by itself
	Lost    bool // its shim died, so the code is unknown
	Dropped bool // an earlier daemon ended before it had started it
	Problem string

	CPU          time.Duration // of all its processes
	LargestBytes int64         // the most that any one of them had resident, mapped files included
	Shortage     reaper.Shortage
	Unrecorded   bool // the record could not take this outcome
}

// Traces lead to a container's processes if its shim dies.
type Traces struct {
	Mark  string        // an entry of its environment that no other container has
	Group *cgroup.Group // may be nil
}

// Container is a handle on a container that a shim runs.
type Container struct {
	pool    *Pool
	record  string
	traces  Traces
	adopted bool

	mu       sync.Mutex
	shim     *shim // nil once it has ended, so that nothing reaches the shim's next container
	stopping bool
	remains  []proc.Process // that are being killed, since its shim died
}

// Start runs a container, in the cgroup of its traces if there is one.
func (p *Pool) Start(spec Spec, traces Traces) (*Container, error) {
	if traces.Group != nil {
		spec.Cgroup = traces.Group.ForShim()
	}
	message := reaper.Run(spec)
	if len(message) > reaper.MaxMessageBytes {
		return nil, fmt.Errorf("the node's paths and variables come to %d bytes, and the limit is %d", len(message), reaper.MaxMessageBytes)
	}
	texts := slices.Concat([]string{spec.Record, spec.Dir, spec.Stdout, spec.Stderr}, spec.Direct, spec.Args, spec.Env)
	if i := slices.IndexFunc(texts, func(s string) bool { return strings.Contains(s, "\x00") }); i >= 0 {
		return nil, fmt.Errorf("%q holds a zero byte", texts[i])
	}
	for {
		s, fresh, err := p.acquire()
		if err != nil {
			return nil, err
		}
		// The note comes first, so that no container runs that a new daemon cannot find.
		if err := noteShim(spec.Record, s); err != nil {
			p.release(s, true)
			return nil, err
		}
		if _, err = s.conn.Write(message); err == nil {
			return &Container{pool: p, record: spec.Record, traces: traces, shim: s}, nil
		}
		if p.release(s, false); fresh && !p.isClosed() {
			return nil, fmt.Errorf("a new shim died at once: %w", err)
		}
	}
}

// Adopt takes over the container of a record, in whatever state an earlier daemon left it.
func (p *Pool) Adopt(record string, traces Traces) (*Container, error) {
	c := &Container{pool: p, record: record, traces: traces, adopted: true}
	notes := readNotes(record)
	if notes.outcome != nil || notes.socket == "" {
		return c, nil
	}
	conn, err := p.dial(notes.socket)
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, fmt.Errorf("reach the shim of %s: %w", record, err)
	}
	c.shim = &shim{name: notes.socket, conn: conn, process: notes.shim}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all[c.shim] = struct{}{}
	return c, nil
}

// Running reports whether a shim still runs the container.
func (c *Container) Running() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shim != nil
}

// Processes returns those that the container has now.
func (c *Container) Processes() []proc.Process {
	c.mu.Lock()
	s, remains := c.shim, c.remains
	c.mu.Unlock()
	if s == nil {
		return remains
	}
	var found []proc.Process
	if c.traces.Group != nil { // which is cheaper than a walk through every thread's children
		found = slices.DeleteFunc(c.members(), func(p proc.Process) bool { return p.PID == s.process.PID }) // it steps in to fork
	} else if _, alive := s.process.Current(); alive {
		found = proc.NewTree().Descendants(s.process.PID)
	}
	if !c.Running() {
		return nil // they may be the next container's
	}
	return found
}

func (c *Container) members() (found []proc.Process) {
	for _, pid := range c.traces.Group.Members() {
		if p, ok := proc.Stat(pid); ok {
			found = append(found, p)
		}
	}
	return found
}

// Stop begins to end every process of the container.
func (c *Container) Stop() {
	c.mu.Lock()
	c.stopping = true
	c.mu.Unlock()
	c.send(reaper.Stop())
}

// Signal signals the command's process group.
func (c *Container) Signal(signal syscall.Signal) { c.send(reaper.Signal(int(signal))) }

// Pace tells a paced container that its reader lives, and has taken at least so much.
func (c *Container) Pace(stdoutBytes, stderrBytes int64) {
	c.send(reaper.Pace(stdoutBytes, stderrBytes))
}

// send never waits. A shim's queue is full only if it is stopped, which nudge mends.
func (c *Container) send(message []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shim == nil {
		return
	}
	if raw, err := c.shim.conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = syscall.Write(int(fd), message) })
	}
}

// Wait returns once no process of the container is left, or with [ErrClosed].
// It is called once.
func (c *Container) Wait() (Outcome, error) {
	s := c.shim
	if s != nil {
		outcome := c.await(s)
		c.mu.Lock()
		c.shim = nil
		c.mu.Unlock()
		if c.pool.release(s, outcome != nil); outcome != nil {
			return *outcome, nil
		}
		if c.pool.isClosed() {
			return Outcome{}, ErrClosed
		}
	}
	notes := readNotes(c.record)
	if notes.outcome != nil {
		return *notes.outcome, nil
	}
	session := notes.session
	if s == nil {
		session = 0 // nobody watched, so the number may be a stranger's by now
	}
	if notes.socket != "" {
		if err := c.killRemains(session); err != nil {
			return Outcome{}, err
		}
	}
	if c.adopted && notes.session == 0 {
		return Outcome{Code: -1, Dropped: true, Problem: "its node restarted before it began to run"}, nil
	}
	return Outcome{Code: -1, Lost: true, Problem: "the shim that watched it died, and its remaining processes were killed"}, nil
}

// await returns the shim's last note, or nil if the connection ends first.
func (c *Container) await(s *shim) *Outcome {
	note := make([]byte, 8<<10)
	for {
		_ = s.conn.SetReadDeadline(time.Now().Add(nudgeInterval))
		n, err := s.conn.Read(note)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return parseOutcome(string(note[:max(n, 0)]))
		}
		c.nudge(s)
	}
}

// nudge wakes a shim that its container has sent SIGSTOP, which cannot be
// ignored. A container that is being stopped gets no chance to do it again.
func (c *Container) nudge(s *shim) {
	c.mu.Lock()
	stopping := c.stopping
	c.mu.Unlock()
	if stopping {
		c.send(reaper.Stop())
	}
	if now, ok := s.process.Current(); !ok || now.State != 'T' {
		return
	}
	if stopping {
		for _, p := range proc.NewTree().Descendants(s.process.PID) {
			p.Signal(syscall.SIGKILL)
		}
	}
	s.process.Signal(syscall.SIGCONT)
}

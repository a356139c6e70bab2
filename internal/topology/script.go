package topology

import (
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	scriptTimeout  = 10 * time.Second
	maxHosts       = 100_000 // remembered, and again waiting
	maxBatch       = 1000    // so that the arguments fit any system's limit
	maxStderrBytes = 1 << 10
)

// script runs the operator's program, one run at a time. The hosts that arrive
// during a run share the next, so a whole cluster can register at once.
type script struct {
	path    string
	maxArgs int
	timeout time.Duration

	mu      sync.Mutex
	lookups map[string]*lookup // by host; a failed one is dropped, to be tried again
	waiting []*lookup
	running bool
}

type lookup struct {
	host, address string
	rack          string // set before done is closed
	done          chan struct{}
}

func loadScript(r *conf.Reader, name string, maxArgs int) *script {
	path, err := exec.LookPath(beside(r, name))
	if err != nil {
		if path, _ = exec.LookPath(name); path == "" {
			path = beside(r, name)
			r.Warn(keyScript, "every node is in %s until the script can be run: %v", DefaultRack, err)
		}
	}
	return &script{path: path, maxArgs: min(maxArgs, maxBatch), timeout: scriptTimeout, lookups: map[string]*lookup{}}
}

func (s *script) rack(ctx context.Context, host string, log *slog.Logger) string {
	s.mu.Lock()
	l := s.lookups[host]
	s.mu.Unlock()
	if l == nil {
		// A node chooses its own name, which must not reach the script as an option or as shell text.
		if !conf.ValidHost(host) {
			return DefaultRack
		}
		address := addressOf(ctx, host)
		if ctx.Err() != nil {
			return DefaultRack
		}
		if l = s.enqueue(host, address, log); l == nil {
			return DefaultRack
		}
	}
	select {
	case <-l.done:
		return l.rack
	case <-ctx.Done():
		return DefaultRack
	}
}

func (s *script) enqueue(host, address string, log *slog.Logger) *lookup {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.lookups[host]; l != nil || len(s.waiting) >= maxHosts {
		return l
	}
	if len(s.lookups) >= maxHosts {
		clear(s.lookups)
	}
	l := &lookup{host: host, address: address, rack: DefaultRack, done: make(chan struct{})}
	s.lookups[host], s.waiting = l, append(s.waiting, l)
	if !s.running {
		s.running = true
		go s.drain(log)
	}
	return l
}

func (s *script) drain(log *slog.Logger) {
	for batch := s.nextBatch(); len(batch) > 0; batch = s.nextBatch() {
		racks, err := s.run(batch)
		if err != nil {
			log.Warn("the topology script failed, so its nodes are in "+DefaultRack, "script", s.path, "nodes", len(batch), "error", err)
		}
		s.mu.Lock()
		for i, l := range batch {
			if err == nil {
				l.rack = racks[i]
			} else {
				delete(s.lookups, l.host)
			}
			close(l.done)
		}
		s.mu.Unlock()
	}
}

func (s *script) nextBatch() []*lookup {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := min(len(s.waiting), s.maxArgs)
	batch := s.waiting[:n:n]
	s.waiting, s.running = s.waiting[n:], n > 0
	return batch
}

// run returns one rack for each lookup.
func (s *script) run(batch []*lookup) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.path)
	for _, l := range batch {
		cmd.Args = append(cmd.Args, l.address)
	}
	stdout, stderr := &head{limitBytes: (len(batch) + 1) * 2 * maxRackBytes}, &head{limitBytes: maxStderrBytes}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); ctx.Err() != nil {
		return nil, fmt.Errorf("it did not end in %v", s.timeout)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %s", err, stderr.bytes)
	}
	racks := strings.Fields(string(stdout.bytes))
	if len(racks) != len(batch) {
		return nil, fmt.Errorf("it printed %d racks for %d hosts: print one for each argument, or set %s to 1", len(racks), len(batch), keyScriptArgs)
	}
	for i, name := range racks {
		var ok bool
		if racks[i], ok = rackNamed(name); !ok {
			return nil, fmt.Errorf("%.40q is not a rack such as /rack1", name)
		}
	}
	return racks, nil
}

// head keeps the start of what is written to it.
type head struct {
	bytes      []byte
	limitBytes int
}

func (h *head) Write(p []byte) (int, error) {
	h.bytes = append(h.bytes, p[:min(len(p), h.limitBytes-len(h.bytes))]...)
	return len(p), nil
}

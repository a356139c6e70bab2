package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/meter"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	// briskInterval is between the first samples of a container, and those of one whose memory grows fast.
	briskInterval = 25 * time.Millisecond
	// stuckAfter is how long a process may outlive SIGKILL before it is named.
	stuckAfter = 3 * time.Second
	// shimBytes is more than a shim has resident, which the kernel counts in the peak of each child.
	shimBytes = 16 << 20
	maxNamed  = 10
)

// gauge holds what has been measured of a container. Its lock is never held across I/O.
type gauge struct {
	mu          sync.Mutex
	last        meter.Sample
	used        protocol.Consumption
	counted     time.Duration // of used.CPU, in the node's usage
	mappedBytes int64         // the most of any sample
	largest     meter.Process // at the peak
}

func (g *gauge) add(s meter.Sample) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s.MemoryBytes > g.used.PeakMemoryBytes {
		g.used.PeakMemoryBytes, g.largest = s.MemoryBytes, s.Largest
	}
	g.last, g.used.CPU, g.mappedBytes = s, max(g.used.CPU, s.CPU), max(g.mappedBytes, s.MappedBytes)
}

// finish adds the kernel's own account, which also covers the time between samples.
func (g *gauge) finish(o shim.Outcome) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.last = meter.Sample{}
	g.used.CPU = max(g.used.CPU, o.CPU)
	if o.LargestBytes > shimBytes || g.used.PeakMemoryBytes == 0 {
		g.used.PeakMemoryBytes = max(g.used.PeakMemoryBytes, o.LargestBytes-g.mappedBytes)
	}
}

func (g *gauge) read() (protocol.Consumption, meter.Process) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.used, g.largest
}

// collect returns the last sample, with the CPU time since the last call.
func (g *gauge) collect() meter.Sample {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.last
	s.CPU, g.counted = g.used.CPU-g.counted, g.used.CPU
	return s
}

// watch measures a container until ctx ends. It enforces the limit on memory even
// where a cgroup does, since that forgets what is in use when systemd restarts the node.
func (n *Node) watch(ctx context.Context, c *container, process *shim.Container) {
	var before meter.Sample
	var stuck stuckWatch
	for pause := briskInterval; sleep(ctx, min(pause, n.settings.Limits.Interval)); {
		c.mu.Lock()
		limitBytes := memoryBytes(c.record.Size)
		c.mu.Unlock()
		used, _ := c.gauge.read()
		s := meter.Take(process.Processes(), min(used.PeakMemoryBytes, limitBytes))
		if ctx.Err() != nil {
			return
		}
		// One sample can count pages twice, as processes fork and exit during it.
		over := s.MemoryBytes > limitBytes && n.settings.Limits.Memory
		if !over || before.MemoryBytes > limitBytes {
			c.gauge.add(s)
			n.recordUse(c, process, over)
		}
		if news := stuck.update(time.Now(), s.Dying); news != "" {
			n.log.Warn("a container cannot end, and keeps its room until it does", "container", c.id.String(), "cause", news)
			n.tell(func(time.Time) { n.core.Lingers(c.id, news) })
		}
		pause = min(pause*3/2, n.settings.Limits.Interval)
		if over && len(s.Dying) == 0 || s.MemoryBytes-before.MemoryBytes > limitBytes/32 {
			pause = briskInterval
		}
		before = s
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// recordUse keeps a container's peak for the next daemon, in steps so that its
// record stays short, and kills it if it is over its limit.
func (n *Node) recordUse(c *container, process *shim.Container, over bool) {
	used, largest := c.gauge.read()
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &c.record
	if c.process != process || r.OverBytes != 0 {
		return
	}
	if over = over && r.Verdict == 0; over {
		r.OverBytes = memoryBytes(r.Size)
	}
	if over || used.PeakMemoryBytes > r.PeakBytes+r.PeakBytes/16+1<<20 {
		r.PeakBytes, r.Largest = used.PeakMemoryBytes, largest
		n.save(c)
	}
	if over { // a grace would let it go on growing
		process.Signal(syscall.SIGKILL)
		process.Stop()
	}
}

// stuckWatch notices processes that outlive SIGKILL.
type stuckWatch struct {
	dying []meter.Process
	since time.Time
	named bool
}

// update returns a sentence, once, when the same processes have been dying for too long.
func (w *stuckWatch) update(now time.Time, dying []meter.Process) string {
	if !slices.EqualFunc(dying, w.dying, func(p, q meter.Process) bool { return p.PID == q.PID }) {
		*w = stuckWatch{dying: dying, since: now}
	}
	if len(dying) == 0 || w.named || now.Sub(w.since) < stuckAfter {
		return ""
	}
	w.named = true
	var names []string
	for _, p := range dying[:min(len(dying), maxNamed)] {
		names = append(names, p.String())
	}
	return fmt.Sprintf("SIGKILL has not ended %s. It may wait for a disk, a network file system or a driver.", strings.Join(names, ", "))
}

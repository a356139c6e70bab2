package pages

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const (
	sampleInterval = 5 * time.Second
	maxSamples     = 720 // an hour
	maxSampled     = 512 // queues
)

// shares is how the cluster is divided at one moment.
type shares struct {
	manager.Queues
	scheduler.Totals
}

func (s *Site) sharesOf(m *manager.Manager) (shares, error) {
	return s.shares.get(m, func() (now shares, err error) {
		if now.Queues, err = m.Queues(); err == nil {
			now.Totals, err = m.Totals()
		}
		return now, err
	})
}

// series is fractions of the cluster, a sampleInterval apart, the latest last.
type series []float32

func (s series) add(v float32) series {
	return append(s[max(len(s)-maxSamples+1, 0):], v)
}

// curves is the use over time. A sample is never changed, so a value may be kept.
type curves struct {
	memory, cores series
	queues        map[string]series // by path
}

type history struct {
	mu sync.Mutex
	curves
}

func (h *history) get() curves {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.curves
}

func (h *history) set(c curves) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.curves = c
}

func (s *Site) sample(ctx context.Context) {
	for tick := time.Tick(sampleInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		var next curves // a standby knows nothing
		if m, err := s.daemon.Active(); err == nil {
			if now, err := s.sharesOf(m); err == nil {
				next = s.use.get().add(now)
			}
		}
		s.use.set(next)
	}
}

func (c curves) add(now shares) curves {
	next := curves{memory: c.memory.add(now.of(resource.Memory)), cores: c.cores.add(now.of(resource.VCores)), queues: map[string]series{}}
	// Level by level, so that it is the deepest queues that go without.
	for line := []*scheduler.QueueInfo{&now.Root}; len(line) > 0 && len(next.queues) < maxSampled; line = line[1:] {
		q := line[0]
		next.queues[q.Path] = c.queues[q.Path].add(q.AbsoluteUsedCapacity)
		for i := range q.Children {
			line = append(line, &q.Children[i])
		}
	}
	return next
}

func (s shares) of(kind int) float32 { return share(s.Used[kind], s.Capacity[kind]) }

// chart is a series as SVG, in a box of 1000 by 100.
type chart struct {
	Line, Area string
	Span       time.Duration
}

func (c chart) Since() string { return span(c.Span) + " ago" }

func (c chart) Halfway() string { return span(c.Span/2) + " ago" }

// newChart draws the shortest of a few spans that holds so many samples. Where it
// must merge samples it keeps the highest, so that no burst is lost.
func newChart(past series, now float32, samples, mostPoints int) (c chart) {
	for _, minutes := range []int{2, 4, 6, 10, 14, 20, 30, 40, 60} {
		if c.Span = time.Duration(minutes) * time.Minute; int(c.Span/sampleInterval) >= samples {
			break
		}
	}
	slots := int(c.Span / sampleInterval)
	var line strings.Builder
	x, stride := float32(1000), (slots+mostPoints-1)/mostPoints
	fmt.Fprintf(&line, "M1000 %.1f", 100-100*min(now, 1))
	for end := len(past); end > 0; end -= stride {
		from := max(end-stride, 0)
		x = 1000 - 1000*float32(len(past)-from)/float32(slots)
		fmt.Fprintf(&line, "L%.0f %.1f", x, 100-100*min(slices.Max(past[from:end]), 1))
	}
	c.Line = line.String()
	c.Area = fmt.Sprintf("%sL%.0f 100H1000Z", c.Line, x)
	return c
}

package replay

import (
	"sort"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// maxPoints bounds a Curve. One that is thinned is still right to about a
// thousandth of its length.
const maxPoints = 4096

// Curve is the memory that something used over time. It holds the running
// total, so that dropping a point blurs when memory was used, but not how much.
type Curve []point

type point struct {
	at        time.Duration
	mbSeconds float64
}

// MeanMB returns the memory in use between two times, on average.
func (c Curve) MeanMB(from, to time.Duration) float64 {
	return (c.total(to) - c.total(from)) / (to - from).Seconds()
}

func (c Curve) total(at time.Duration) float64 {
	i := sort.Search(len(c), func(i int) bool { return c[i].at > at })
	switch i {
	case 0:
		return 0
	case len(c):
		return c[i-1].mbSeconds
	}
	p, q := c[i-1], c[i]
	return p.mbSeconds + (q.mbSeconds-p.mbSeconds)*float64(at-p.at)/float64(q.at-p.at)
}

// thin keeps the first and last points in each of many equal spans of time.
func (c Curve) thin() Curve {
	span := c[len(c)-1].at/(maxPoints/4) + 1
	kept := c[:1]
	for i := 1; i < len(c); i++ {
		if i == len(c)-1 || kept[len(kept)-1].at/span != c[i+1].at/span {
			kept = append(kept, c[i])
		}
	}
	return kept
}

// meter adds up what a queue or an application uses.
type meter struct {
	used    resource.Vector
	seconds [resource.MaxTypes]float64 // used, over time
	memory  Curve
}

func (m *meter) add(now time.Duration, change resource.Vector) {
	if len(m.memory) == 0 {
		m.memory = Curve{{at: now}}
	}
	if elapsed := now - m.last(); elapsed > 0 {
		for i, amount := range m.used {
			m.seconds[i] += float64(amount) * elapsed.Seconds()
		}
		if m.memory = append(m.memory, point{now, m.seconds[resource.Memory]}); len(m.memory) == maxPoints {
			m.memory = m.memory.thin()
		}
	}
	m.used = m.used.Add(change)
}

// last returns when the use last changed.
func (m *meter) last() time.Duration {
	if len(m.memory) == 0 {
		return 0
	}
	return m.memory[len(m.memory)-1].at
}

// Package latency counts durations in fixed buckets, cheaply enough for any path.
package latency

import (
	"slices"
	"sync/atomic"
	"time"
)

// bounds reach from a step of the scheduler to a long wait in a queue.
var bounds = [...]time.Duration{
	10 * time.Microsecond, 50 * time.Microsecond, 250 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 5 * time.Second, 15 * time.Second,
	time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour,
}

// Histogram is ready to use when zero, and safe for concurrent use.
type Histogram struct {
	counts    [len(bounds) + 1]atomic.Uint64
	sumMicros atomic.Int64
}

// Observe counts a duration, with two atomic adds.
func (h *Histogram) Observe(d time.Duration) {
	i, _ := slices.BinarySearch(bounds[:], d)
	h.counts[i].Add(1)
	h.sumMicros.Add(max(d, 0).Round(time.Microsecond).Microseconds())
}

// Since counts the time from start until now.
func (h *Histogram) Since(start time.Time) { h.Observe(time.Since(start)) }

// Summary is a histogram at one moment, in seconds.
type Summary struct {
	Count  uint64
	Sum    float64
	AtMost map[float64]uint64 // how many took no longer than each bound
}

// Summary reads the histogram.
func (h *Histogram) Summary() Summary {
	s := Summary{Sum: float64(h.sumMicros.Load()) / 1e6, AtMost: make(map[float64]uint64, len(bounds))}
	for i := range h.counts {
		if s.Count += h.counts[i].Load(); i < len(bounds) {
			s.AtMost[bounds[i].Seconds()] = s.Count
		}
	}
	return s
}

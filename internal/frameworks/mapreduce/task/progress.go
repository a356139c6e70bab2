package task

import (
	"math"
	"strings"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
)

const maxStatusBytes = 512

// Progress is where a task notes how it is doing, for another goroutine to
// read. Its zero value is ready for one attempt.
type Progress struct {
	fraction atomic.Uint64 // the bits of a float64
	activity atomic.Int64
	fetching atomic.Bool
	status   atomic.Pointer[string]
	counters counter.Set
}

// Report is a task's progress at one moment.
type Report struct {
	// Fraction is from 0 to 1. A reducer's first third is its fetching.
	Fraction float64 `json:"fraction"`
	// Activity rises whenever the task reads, writes or reports. If it stands
	// still, and the task is not Fetching, the task hangs.
	Activity int64 `json:"activity"`
	// Fetching is set while a reducer lacks the output of some map.
	Fetching bool           `json:"fetching,omitempty"`
	Status   string         `json:"status,omitempty"` // the user's text
	Counters counter.Values `json:"counters,omitempty"`
}

// Report returns the progress so far. The counters are complete once the task has returned.
func (p *Progress) Report() Report {
	r := Report{
		Fraction: math.Float64frombits(p.fraction.Load()),
		Activity: p.activity.Load(),
		Fetching: p.fetching.Load(),
		Counters: p.counters.Values(),
	}
	if status := p.status.Load(); status != nil {
		r.Status = *status
	}
	return r
}

func (p *Progress) touch() { p.activity.Add(1) }

func (p *Progress) reach(fraction float64) {
	p.fraction.Store(math.Float64bits(min(fraction, 1)))
	p.touch()
}

func (p *Progress) setStatus(status string) {
	p.status.Store(new(strings.ToValidUTF8(status[:min(len(status), maxStatusBytes)], "\uFFFD")))
	p.touch()
}

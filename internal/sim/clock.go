// Package sim provides the virtual clock on which whole clusters are simulated
// in one goroutine.
package sim

import (
	"container/heap"
	"time"
)

// Clock runs events in the order of their times, and events of one time in the
// order in which they were set.
type Clock struct {
	now    time.Time
	events events
	count  uint64
}

// NewClock returns a clock that stands at start.
func NewClock(start time.Time) *Clock { return &Clock{now: start} }

// Now returns the time of the event that is running, or that ran last.
func (c *Clock) Now() time.Time { return c.now }

// At has do run at a time, or next if that has passed.
func (c *Clock) At(at time.Time, do func()) {
	if at.Before(c.now) {
		at = c.now
	}
	c.count++
	heap.Push(&c.events, event{at, c.count, do})
}

// After has do run once d has passed.
func (c *Clock) After(d time.Duration, do func()) { c.At(c.now.Add(d), do) }

// Step runs the next event, and reports whether there was one.
func (c *Clock) Step() bool {
	if len(c.events) == 0 {
		return false
	}
	e := heap.Pop(&c.events).(event)
	c.now = e.at
	e.do()
	return true
}

// Alarm is one wake-up that can be moved. Its zero value is not set.
type Alarm struct{ at time.Time }

// Set has ring run at a time, in place of what the alarm was set to. The zero
// time turns it off.
func (a *Alarm) Set(c *Clock, at time.Time, ring func()) {
	if at.Equal(a.at) {
		return
	}
	if a.at = at; at.IsZero() {
		return
	}
	c.At(at, func() {
		if a.at.Equal(at) {
			a.at = time.Time{}
			ring()
		}
	})
}

type event struct {
	at    time.Time
	order uint64
	do    func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(event)) }

func (e events) Less(i, j int) bool {
	if c := e[i].at.Compare(e[j].at); c != 0 {
		return c < 0
	}
	return e[i].order < e[j].order
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

package core

import (
	"container/heap"
	"time"
)

// timer is a deadline, embedded in whatever it belongs to. The zero value is disarmed.
type timer struct {
	at    time.Time
	do    func()
	place int // 1 + its index in the heap; 0 while disarmed
}

func (t *timer) armed() bool { return t.place > 0 }

// timers is a heap of the armed timers, earliest first.
type timers []*timer

func (h *timers) arm(t *timer, at time.Time, do func()) {
	t.at, t.do = at, do
	if t.armed() {
		heap.Fix(h, t.place-1)
	} else {
		heap.Push(h, t)
	}
}

func (h *timers) disarm(t *timer) {
	if t.armed() {
		heap.Remove(h, t.place-1)
	}
}

func (h *timers) next() time.Time {
	if len(*h) == 0 {
		return time.Time{}
	}
	return (*h)[0].at
}

func (h *timers) fire(now time.Time) {
	for len(*h) > 0 && !(*h)[0].at.After(now) {
		t := (*h)[0]
		h.disarm(t)
		t.do()
	}
}

func (h *timers) Len() int           { return len(*h) }
func (h *timers) Less(i, j int) bool { return (*h)[i].at.Before((*h)[j].at) }

func (h *timers) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].place, s[j].place = i+1, j+1
}

func (h *timers) Push(x any) {
	t := x.(*timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timers) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	t.place = 0
	return t
}

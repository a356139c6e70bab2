package scheduler

import (
	"iter"
	"time"
)

const (
	// A master that asks for nothing may be doing the work itself, or waiting
	// for another application. It is suspected of the latter after deadlockAfter.
	deadlockAfter = time.Minute
	maxHolders    = 10  // that a reason names
	maxExamined   = 128 // masters; beyond them, a deadlock is only a possible one
)

// findDeadlock turns r into a Deadlock if only masters run in scope, and all seem to be waiting.
func (s *Scheduler) findDeadlock(now time.Time, scope *account, r *Reason) {
	running := scope.books[used].count
	if running > scope.books[masters].count {
		return
	}
	// A master that waits for room gets it when any other container ends, unless scope itself is the limit.
	stuck := scope.partition.stuck() || r.Kind == QueueLimit || r.Kind == UserLimit
	r.examine(now, scope.eachMaster, int(running), stuck)
}

// stuck reports whether p runs nothing but masters, and keeps no room.
func (p *partition) stuck() bool {
	all := &p.root.books
	return all[used].count <= all[masters].count && all[held].count == 0
}

// examine turns r into a Deadlock if apps has so many running masters, and none is getting anywhere.
func (r *Reason) examine(now time.Time, apps iter.Seq[*app], running int, stuck bool) {
	var holders []Holder
	examined, certain := 0, running <= maxExamined
	for a := range apps {
		if a.master == nil {
			continue
		}
		waiting := a.charged.books[pending].count > 0
		if a.containers.len > 1 || waiting && !stuck || !waiting && now.Sub(a.master.Granted) < deadlockAfter {
			return
		}
		if certain = certain && waiting; len(holders) < maxHolders {
			holders = append(holders, Holder{App: a.id, User: a.user.name, Holds: a.master.Size, Waiting: waiting})
		}
		if examined++; examined == min(running, maxExamined) {
			r.Kind, r.Cause, r.Holders, r.certain = Deadlock, r.Kind, holders, certain
			return
		}
	}
}

// eachMaster yields the applications that are charged for a master in a's books.
func (a *account) eachMaster(yield func(*app) bool) {
	for leaf := range a.queue.leaves {
		for app := range leaf.masters.all {
			if app.charged.leaf.partition == a.partition && !yield(app) {
				return
			}
		}
	}
}

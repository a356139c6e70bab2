package scheduler

import "time"

// A master that asks for nothing may be doing the work itself, or waiting for
// another application. It is suspected of the latter after deadlockAfter.
const (
	deadlockAfter = time.Minute
	maxHolders    = 10
)

// findDeadlock turns r into a Deadlock if only masters run in scope, and all seem to be waiting.
func (s *Scheduler) findDeadlock(now time.Time, scope *account, r *Reason) {
	running := scope.books[used].count
	if running == 0 || running > scope.books[masters].count {
		return
	}
	// A master that waits for room gets it when any other container ends, unless scope itself is the limit.
	all := &scope.partition.root.books
	stuck := all[used].count <= all[masters].count && all[held].count == 0 || r.Kind == QueueLimit || r.Kind == UserLimit
	var holders []Holder
	for a := range scope.queue.eachMaster {
		if a.master == nil || a.charged.leaf.partition != scope.partition {
			continue
		}
		waiting := a.charged.books[pending].count > 0
		if a.containers.len > 1 || waiting && !stuck || !waiting && now.Sub(a.master.Granted) < deadlockAfter {
			return
		}
		if running--; len(holders) < maxHolders {
			holders = append(holders, Holder{App: a.id, User: a.user.name, Holds: a.master.Size, Waiting: waiting})
		}
	}
	if running == 0 {
		r.Kind, r.Cause, r.Holders = Deadlock, r.Kind, holders
	}
}

// eachMaster yields the applications at or below q that are charged for a master.
func (q *queue) eachMaster(yield func(*app) bool) { q.walkMasters(yield) }

func (q *queue) walkMasters(yield func(*app) bool) bool {
	for a := range q.masters.all {
		if !yield(a) {
			return false
		}
	}
	for _, child := range q.children {
		if !child.walkMasters(yield) {
			return false
		}
	}
	return true
}

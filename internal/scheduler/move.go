package scheduler

import (
	"fmt"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// SetPriority changes an application's priority, and returns it after the cluster's ceiling.
func (s *Scheduler) SetPriority(appID id.App, priority int32) (int32, error) {
	a := s.live(appID)
	if a == nil {
		return 0, unknownApp(appID)
	}
	if priority = min(priority, s.cfg.MaxPriority); priority != a.priority {
		s.rebook([]*app{a}, func() { a.priority = priority })
	}
	return priority, nil
}

// Move takes an application and its containers to another leaf, and returns that leaf's path.
func (s *Scheduler) Move(appID id.App, name string) (string, error) {
	a := s.live(appID)
	if a == nil {
		return "", unknownApp(appID)
	}
	from, to := a.queue, s.find(name)
	if to == nil || !to.leaf {
		return "", fmt.Errorf("there is no leaf queue %.300q", name)
	}
	if to == from {
		return to.path, nil
	}
	if err := s.mayMove(a, to); err != nil {
		return "", err
	}
	s.rebook([]*app{a}, func() { a.queue = to })
	s.prune(from)
	return to.path, nil
}

func (s *Scheduler) mayMove(a *app, to *queue) error {
	if err := s.hasRoomForApp(to, a.user.name, a.queue); err != nil {
		return err
	}
	if err := s.mayUseLabel(to, a.label); err != nil {
		return err
	}
	for _, c := range a.claims {
		p := c.leaf.partition
		if c.books[used].count+c.books[pending].count > 0 && !admitsLabel(to.Labels, p.label) {
			return s.mayUseLabel(to, p.label)
		}
	}
	if s.cfg.Policy != Fair {
		return nil
	}
	for q := to; !q.holds(a.queue); q = q.parent {
		if a.running && q.full() {
			return fmt.Errorf("queue %s already runs %d applications (%s)", q.path, q.running, keyRunning.key(Fair, q.path))
		}
		if room := q.accounts[0].ceiling.Sub(q.accounts[0].books[used].sum); !s.fits(&a.claims[0].books[used].sum, &room) {
			return fmt.Errorf("the application's containers would take queue %s past its maximum (%s)", q.path, keyMax.key(Fair, q.path))
		}
	}
	return nil
}

// holds reports whether other is q or lies below it.
func (q *queue) holds(other *queue) bool {
	for other != nil && other != q {
		other = other.parent
	}
	return other == q
}

// rebook takes applications off the books, calls change, and puts them back.
// It is the one way in which anything that the books are filed by may change.
func (s *Scheduler) rebook(apps []*app, change func()) {
	type state struct{ running, admitted bool }
	before := make([]state, len(apps))
	for i, a := range apps {
		before[i] = state{a.running, a.admitted}
		s.detach(a)
	}
	change()
	for i, a := range apps {
		s.attach(a, s.shelter(a.queue.path))
		s.setRunning(a, before[i].running)
		a.setAdmitted(before[i].admitted)
		if a.master != nil {
			s.setMaster(a.master)
		}
		for _, k := range a.sortedAsks() {
			s.list(k)
		}
	}
}

func (s *Scheduler) detach(a *app) {
	for _, k := range a.sortedAsks() {
		s.unlist(k)
	}
	for c := range a.containers.all {
		s.unbook(c)
	}
	s.dischargeMaster(a)
	a.setAdmitted(false)
	s.setRunning(a, false)
	if !a.ended {
		a.count(-1, 0)
	}
	a.closeClaims()
	a.inQueue.leave()
}

func (s *Scheduler) attach(a *app, q *queue) {
	a.queue = q
	q.apps.push(&a.inQueue, a)
	a.claim(s.partitions[0])
	if !a.ended {
		a.count(1, 0)
	}
	for c := range a.containers.all {
		s.book(c)
		s.refresh(c.claim)
	}
}

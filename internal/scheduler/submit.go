package scheduler

import (
	"errors"
	"fmt"
	"time"
)

// ErrDenied is the cause of a refusal by a queue's ACLs.
var ErrDenied = errors.New("access denied")

// Submit chooses a queue for an application and adds it, or refuses it.
func (s *Scheduler) Submit(now time.Time, sub Submission) (Admission, error) {
	s.tick(now)
	if s.apps[sub.ID] != nil {
		return Admission{}, fmt.Errorf("%s has been submitted already", sub.ID)
	}
	q, err := s.route(&sub)
	if err != nil {
		return Admission{}, err
	}
	if err := s.accepts(s.open(q), &sub); err != nil {
		s.prune(q)
		return Admission{}, err
	}
	admission := s.terms(q, &sub)
	s.enroll(&sub, q, admission.Priority)
	return admission, nil
}

// Restore adds an application that was accepted before a restart. It never
// refuses: if the queue is gone, the result names the one that took it in.
func (s *Scheduler) Restore(now time.Time, sub Submission, queue string) Admission {
	s.tick(now)
	a := s.apps[sub.ID]
	if a == nil {
		q := s.shelter(queue)
		a = s.enroll(&sub, q, s.terms(q, &sub).Priority)
	}
	return s.terms(a.queue, &sub)
}

func (s *Scheduler) enroll(sub *Submission, q *queue, priority int32) *app {
	u := s.users[sub.User.Name]
	if u == nil {
		u = &user{name: sub.User.Name, gate: gate{limit: s.cfg.userRunning(sub.User.Name)}}
		s.users[u.name] = u
	}
	u.apps++
	a := &app{id: sub.ID, user: u, label: sub.Label, nativeOnly: sub.NativeOnly, priority: priority, seq: s.nextSeq(), asks: map[askKey]*ask{}}
	a.entry.owner, a.claims = a, a.claimStore[:0]
	s.apps[a.id] = a
	s.appList.push(&a.inAll, a)
	s.attach(a, q)
	return a
}

func (s *Scheduler) terms(q *queue, sub *Submission) Admission {
	priority := valueOr(sub.Priority, q.DefaultPriority)
	return Admission{
		Queue:    q.path,
		Priority: min(priority, s.cfg.MaxPriority),
		Lowered:  priority > s.cfg.MaxPriority,
		Lifetime: bounded(sub.Lifetime, q.DefaultLifetime, q.MaxLifetime),
		MaxWait:  bounded(sub.MaxWait, 0, q.MaxWait),
	}
}

// bounded applies a default and a maximum to a duration. Any that is not positive is none.
func bounded(asked, fallback, most time.Duration) time.Duration {
	if asked <= 0 {
		asked = max(fallback, 0)
	}
	if most > 0 && (asked == 0 || asked > most) {
		return most
	}
	return asked
}

func (s *Scheduler) accepts(q *queue, sub *Submission) error {
	if !s.allowed(sub.User, q, true) {
		return fmt.Errorf("%w: user %q may not submit to queue %s (%s)", ErrDenied, sub.User.Name, q.path, keySubmit.key(s.cfg.Policy, q.path))
	}
	if err := s.mayUseLabel(q, sub.Label); err != nil {
		return err
	}
	return s.hasRoomForApp(q, sub.User.Name, nil)
}

// hasRoomForApp checks a leaf for one more application, which is new or comes from another.
func (s *Scheduler) hasRoomForApp(q *queue, user string, from *queue) error {
	if q.Stopped {
		for q.parent != nil && q.parent.Stopped {
			q = q.parent
		}
		return fmt.Errorf("queue %s is STOPPED, and takes no applications (%s)", q.path, keyState.key(Capacity, q.path))
	}
	if limit := s.cfg.MaxApps; from == nil && limit > 0 && s.root.live >= limit {
		return fmt.Errorf("the cluster has its limit of %d applications (%s): try again when one has ended", limit, keyMaxApps.key(Capacity, ""))
	}
	limit, perUser := s.maxApps(q)
	if limit >= 0 && q.live >= limit {
		return fmt.Errorf("queue %s has its limit of %d applications (%s)", q.path, limit, keyMaxApps.key(Capacity, q.path))
	}
	if t := q.accounts[0].byUser[user]; perUser >= 0 && t != nil && t.live >= perUser {
		return fmt.Errorf("user %q has their limit of %d applications in queue %s (%s, times the user limit)",
			user, perUser, q.path, keyMaxApps.key(Capacity, q.path))
	}
	return nil
}

// maxApps returns how many applications a leaf may have, in all and for one user; -1 for any number.
func (s *Scheduler) maxApps(q *queue) (all, perUser int) {
	switch {
	case s.cfg.Policy != Capacity || !q.leaf:
		return -1, -1
	case q.MaxApps != nil:
		all = *q.MaxApps
	case s.cfg.QueueMaxApps > 0:
		all = s.cfg.QueueMaxApps
	case s.cfg.MaxApps == 0:
		return -1, -1
	case q.auto || s.partitions[0].sized.IsZero():
		all = s.cfg.MaxApps
	default:
		for _, a := range q.accounts {
			all = max(all, int(roundDown(float64(s.cfg.MaxApps)*a.fraction)))
		}
	}
	factor := valueOr(q.UserLimitFactor, 1)
	if factor < 0 {
		return all, all
	}
	return all, int(roundDown(float64(all) * min(valueOr(q.UserLimitPercent, 100)/100*factor, 1)))
}

func (s *Scheduler) mayUseLabel(q *queue, label string) error {
	if !admitsLabel(q.Labels, label) {
		return fmt.Errorf("queue %s may not use the node label %.300q (%s)", q.path, label, keyLabels.key(Capacity, q.path))
	}
	if p := s.findPartition(label); p == nil || !p.declared && len(p.pool.nodes) == 0 {
		return fmt.Errorf("the cluster has no node label %.300q: add it with rmadmin -addToClusterNodeLabels", label)
	}
	return nil
}

// MaySubmit reports whether a user may submit to a queue. It is false for one that does not exist.
func (s *Scheduler) MaySubmit(u User, queue string) bool {
	q := s.find(queue)
	return q != nil && s.allowed(u, q, true)
}

// MayAdminister reports whether a user may manage others' applications in a
// queue. For one that no longer exists, the queues that were above it decide.
func (s *Scheduler) MayAdminister(u User, queue string) bool {
	q := s.find(queue)
	if q == nil {
		q, _ = s.nearest(queue)
	}
	return s.allowed(u, q, false)
}

func (s *Scheduler) allowed(u User, q *queue, toSubmit bool) bool {
	for ; q != nil; q = q.parent {
		if q.Administer != nil && q.Administer.Allows(u) || toSubmit && q.Submit != nil && q.Submit.Allows(u) {
			return true
		}
	}
	return !s.cfg.ACLs
}

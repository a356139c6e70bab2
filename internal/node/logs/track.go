package logs

import (
	"context"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// hurry is how many times as often a container is looked at while it grows fast.
const hurry = 10

// tracked is a container whose logs may still change: it runs, or it is over its
// cap and its attached reader has not caught up.
type tracked struct {
	Container
	app *app

	// cutting is held to change its files, and shared to read them. It is taken before Store.mu.
	cutting sync.RWMutex

	ended     bool
	delivered bool
	taken     [len(streams)]int64 // by its attached reader
	usage     usage
	due       time.Time
	checking  bool
	warned    bool
}

// Begin says that a container has its log folder, or has failed to get one.
func (s *Store) Begin(c Container) {
	defer s.watcher.wake(c.ID)
	f := s.open(c.ID)
	if f == nil {
		return
	}
	f.Close()
	s.mu.Lock()
	a := s.app(c.ID.App(), c.User)
	urgent := a.Containers == 0 || a.ended() || c.Paced && !a.Attached // a restart would get it wrong
	a.Containers, a.Attached, a.Ended, a.Archived, a.dirty = a.Containers+1, a.Attached || c.Paced, time.Time{}, false, true
	s.track(a, c)
	s.mu.Unlock()
	if urgent {
		s.save(a)
	}
}

func (s *Store) track(a *app, c Container) {
	s.tracked[c.ID] = &tracked{Container: c, app: a, due: time.Now().Add(s.config.Interval / hurry)}
	a.live, a.tracked = a.live+1, a.tracked+1
	if c.Paced {
		if len(a.unread) == 0 {
			a.heard = time.Now() // patience begins with the wait
		}
		a.await(c.ID)
	}
}

func (a *app) await(container id.Container) {
	if a.unread == nil {
		a.unread = map[id.Container]struct{}{}
	}
	a.unread[container] = struct{}{}
}

func (a *app) awaits(container id.Container) bool {
	_, unread := a.unread[container]
	return unread
}

// End says that a container's processes are gone.
func (s *Store) End(container id.Container) {
	s.watcher.wake(container)
	if t := s.find(container); t != nil {
		s.check(t, true)
	}
}

func (s *Store) find(container id.Container) *tracked {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tracked[container]
}

// steady keeps the cap from changing a container's files until release is called.
func (s *Store) steady(container id.Container) (release func()) {
	t := s.find(container)
	if t == nil {
		return func() {}
	}
	t.cutting.RLock()
	return t.cutting.RUnlock
}

// watchSizes looks at each container on a goroutine of its own, so that a slow disk delays no other.
func (s *Store) watchSizes(ctx context.Context) {
	every(ctx, max(s.config.Interval/hurry, time.Millisecond), func(now time.Time) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, t := range s.tracked {
			if !t.checking && !now.Before(t.due) {
				t.checking = true
				s.chores.Go(func() { s.check(t, false) })
			}
		}
	})
}

// check holds a container to its cap, and lets go of it once nothing more can change.
func (s *Store) check(t *tracked, ending bool) {
	t.cutting.Lock()
	l, current := s.limitOf(t, ending)
	var u usage
	var err error
	if current {
		if f := s.open(t.ID); f != nil {
			u, err = f.hold(l)
			f.Close()
		}
		s.note(t, l, u, err)
	}
	t.cutting.Unlock()
	if l.live && u.unreadBytes > l.capBytes {
		// Its pacing has lapsed, and the cap may drop none of this: hold it back again.
		s.config.Node.Pace(t.ID, 0, 0)
	}
}

func (s *Store) limitOf(t *tracked, ending bool) (l limit, current bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l = limit{capBytes: s.capBytes, master: t.Master, live: !t.ended && !ending, punch: s.punch}
	if t.app.awaits(t.ID) || t.delivered {
		l.unread = new(t.taken)
	}
	return l, s.tracked[t.ID] == t
}

func (s *Store) note(t *tracked, l limit, u usage, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, pause := t.app, s.config.Interval
	if u.removedFiles > 0 || u.writtenBytes-t.usage.writtenBytes > l.capBytes/(4*hurry) {
		pause /= hurry
	}
	t.usage, t.due, t.checking = u, time.Now().Add(pause), false
	if err != nil && !t.warned {
		t.warned = true
		s.config.Log.Warn("a container's logs cannot be held to their cap", "container", t.ID.String(), "error", err)
	}
	if name := t.ID.String(); u.removedFiles > 0 && (len(a.Thinned) < maxThinned || a.Thinned[name] > 0) {
		if a.Thinned == nil {
			a.Thinned = map[string]int64{}
		}
		a.Thinned[name], a.dirty = a.Thinned[name]+u.removedFiles, true
	}
	if l.live {
		return
	}
	if !t.ended {
		t.ended, a.live = true, a.live-1
	}
	if u.unreadBytes == 0 || t.delivered {
		delete(s.tracked, t.ID)
		a.tracked, a.SettledBytes, a.dirty = a.tracked-1, a.SettledBytes+u.diskBytes, true
	}
}

// hear notes a call of an attached reader, which has taken all before its cursors.
func (s *Store) hear(q Query) {
	var taken [len(streams)]int64
	for i, name := range streams {
		taken[i] = q.offset(name)
	}
	s.config.Node.Pace(q.Container, taken[0], taken[1])
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.apps[q.Container.App()]; a != nil {
		a.heard = time.Now()
	}
	if t := s.tracked[q.Container]; t != nil {
		t.taken = [...]int64{max(t.taken[0], taken[0]), max(t.taken[1], taken[1])}
	}
}

// delivered notes that an attached reader is being sent the last of a container.
// That may not arrive, so the cap spares it.
func (s *Store) delivered(container id.Container) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.apps[container.App()]; a != nil {
		delete(a.unread, container)
	}
	if t := s.tracked[container]; t != nil {
		t.delivered = t.Paced
	}
}

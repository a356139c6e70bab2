package logs

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

const (
	// maxApps bounds the applications whose logs are kept, and so the store's memory.
	maxApps = 10_000
	// readerLull is longer than an attached reader is silent while it lives and can reach the node.
	readerLull = 30 * time.Second
	// surveyInterval is how often the folders are searched for logs that have no record.
	surveyInterval = time.Hour
)

func (s *Store) tidy(ctx context.Context) {
	var surveyed time.Time
	every(ctx, min(s.config.Interval, time.Second), func(now time.Time) {
		s.removing.Lock()
		defer s.removing.Unlock()
		if now.Sub(surveyed) > surveyInterval {
			surveyed = now
			s.discover()
		}
		s.retain(now)
		s.saveAll()
	})
}

// discover takes up the logs that have lost their record, or lay on a disk that was away when they were removed.
func (s *Store) discover() {
	for _, dir := range s.folders() {
		for _, name := range names(dir) {
			which, err := id.ParseApp(name)
			if err != nil {
				continue
			}
			info, err := os.Lstat(filepath.Join(dir, name))
			s.mu.Lock()
			// One that has only just got its folder is about to begin.
			if err == nil && info.IsDir() && s.apps[which] == nil && time.Since(info.ModTime()) > surveyInterval {
				a := s.app(which, "")
				a.Ended, a.stale = info.ModTime(), true
			}
			s.mu.Unlock()
		}
	}
}

// measure rebuilds what a record may have missed.
func (s *Store) measure(a *app) {
	containers := s.containersOf(a.id)
	var settledBytes int64
	for _, c := range containers {
		if s.find(c) == nil {
			settledBytes += s.diskBytesOf(c)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a.Containers, a.SettledBytes, a.stale, a.dirty = max(a.Containers, len(containers)), settledBytes, false, true
	for _, c := range containers {
		if a.Attached && s.tracked[c] == nil { // how far the reader had got is not stored
			a.await(c)
		}
	}
}

func (s *Store) diskBytesOf(c id.Container) int64 {
	f := s.open(c)
	if f == nil {
		return 0
	}
	defer f.Close()
	return diskBytes(f.walk())
}

// retain removes what is too old, and then what the budget cannot hold, from the least missed on.
func (s *Store) retain(now time.Time) {
	for _, a := range s.appsWhere(func(a *app) bool { return a.stale }) {
		s.measure(a)
	}
	s.loseReaders(now, s.config.ReaderPatience)
	spare := func(a *app) bool { return s.spare(a, now) }
	s.removeApps(func(a *app) bool {
		return spare(a) && (now.Sub(a.Ended) >= s.config.Retain || a.Archived && s.config.Archive.RemoveLocal)
	}, func() bool { return false })

	deserted := func(a *app) bool { return now.Sub(a.heard) > readerLull }
	for _, step := range []func(){
		func() { s.removeApps(spare, s.withinBudget) },
		func() {
			s.removeApps(func(a *app) bool { return a.over() && len(a.unread) == 0 && deserted(a) }, s.withinBudget)
		},
		func() {
			s.removeContainers(func(a *app, c id.Container) bool { return !a.awaits(c) && (!a.ended() || deserted(a)) })
		},
		func() { s.loseReaders(now, readerLull) }, // which lets the next round take what they had not read
	} {
		if !s.withinBudget() {
			step()
		}
	}
	s.squeeze()
}

func (a *app) over() bool { return a.ended() && a.tracked == 0 }

// spare reports whether nobody waits for an application's logs: neither a reader nor the archive.
func (s *Store) spare(a *app, now time.Time) bool {
	return a.over() && !a.stale && len(a.unread) == 0 && now.Sub(a.heard) > readerLull && !s.owesArchive(a)
}

func (s *Store) loseReaders(now time.Time, patience time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.apps {
		if a.Attached && (now.Sub(a.heard) > patience || a.ended() && len(a.unread) == 0) {
			a.unread, a.Attached, a.dirty = nil, false, true
		}
	}
}

// totals returns what all the logs take, and what of that is of containers that have ended.
func (s *Store) totals() (allBytes, settledBytes int64) {
	for _, a := range s.apps {
		settledBytes += a.SettledBytes
	}
	allBytes = settledBytes
	for _, t := range s.tracked {
		allBytes += t.usage.diskBytes
	}
	return allBytes, settledBytes
}

func (s *Store) withinBudget() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	allBytes, _ := s.totals()
	return allBytes <= s.config.BudgetBytes && len(s.apps) <= maxApps
}

// squeeze lowers the cap while the running containers alone are over the budget,
// and raises it again as they leave room.
func (s *Store) squeeze() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch allBytes, settledBytes := s.totals(); {
	case s.config.CapBytes == 0:
	case allBytes-settledBytes > s.config.BudgetBytes:
		s.capBytes = max(min(s.capBytes, s.config.BudgetBytes)/2, minCapBytes)
	case allBytes-settledBytes <= s.config.BudgetBytes/2:
		s.capBytes += min(s.capBytes, s.config.CapBytes-s.capBytes)
	}
}
